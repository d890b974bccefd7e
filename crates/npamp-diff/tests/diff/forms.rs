//! The text, Markdown and JSON forms.

use crate::support::*;

fn edit(old: &str, new: &str) -> Vec<Change> {
    vec![Change::new("f", "/p", "tool", Instruction, Some(old), Some(new))]
}

fn text(old: &str, new: &str) -> String {
    to_text(&edit(old, new), Colour::Never)
}

#[test]
fn the_json_form_has_exactly_these_members() {
    let mut changes = diff(&McpTools, r#"{"tools": []}"#, r#"{"tools": [{"name": "a", "b": 1}]}"#);
    changes[0].pin = Some("pin".into());
    let expected = r#"[{"pin":"pin","file":"main","pointer":"/tools/0","label":"a","class":"capability","old":null,"new":{"name":"a","b":1}}]"#;
    assert_eq!(serde_json::to_string(&changes).unwrap(), expected);
}

#[test]
fn the_text_is_ranked_and_grouped() {
    let old = "tools:
- {name: old}
- {name: get, description: Gets one small file, annotations: {readOnlyHint: true}}";
    let new = "tools:
- {name: add, description: \"Adds.\\nTwice.\", inputSchema: {required: [a, b]}}
- {name: get, description: Gets one secret file, annotations: {readOnlyHint: false}}";
    let expected = "\
4 changes: 1 instruction, 2 capability, 1 removal
Gone:
  old
New:
  add

get  (main)
  instruction  description
    ~ Gets one [-small-]{+secret+} file
  capability  annotations.readOnlyHint
    - true
    + false

add  (main)
  capability  new
    + name: add
    + description: |
    +   Adds.
    +   Twice.
    + inputSchema:
    +   required: [a, b]

old  (main)
  removal  gone
    - name: old
";
    assert_eq!(to_text(&diff(&McpTools, old, new), Colour::Never), expected);
    assert_eq!(to_text(&[], Colour::Never), "No changes\n");
}

#[test]
fn colour_takes_the_place_of_markers() {
    let text = to_text(&edit("Gets one small file", "Gets one secret file"), Colour::Always);
    assert!(text.contains("Gets one \x1b[9;31msmall\x1b[0m\x1b[1;4;32msecret\x1b[0m file"));
}

#[test]
fn invisible_characters_are_escapes_everywhere() {
    let hidden = "\u{1b}\u{7f}\u{85}\u{a0}\u{ad}\u{34f}\u{61c}\u{180e}\u{200b}\u{200d}\u{2028}\u{202e}\u{2060}\
                  \u{2066}\u{2800}\u{3164}\u{e000}\u{fe0f}\u{feff}\u{fff9}\u{e0041}\u{e0100}";
    for c in hidden.chars() {
        let word = format!("a{c}");
        let mut changes = edit("some long text a", &format!("some long text {word}"));
        changes.push(Change::new(&word, &word, &word, Capability, None, Some(&word)));
        changes[1].pin = Some(word.clone());
        for shown in
            [to_text(&changes, Colour::Never), to_markdown(&changes), Report::new(&changes).html()]
        {
            assert!(!shown.contains(c), "{c:?}");
            assert_eq!(shown.matches(&c.escape_unicode().to_string()).count(), 7, "{c:?}");
        }
    }
    assert!(text("a", "cafe\u{301} 潮 हिन्दी").contains("cafe\u{301} 潮 हिन्दी"));
}

#[test]
fn an_address_shows_letters_that_only_look_latin() {
    let changes = diff(&OpenApi, "host: api.example", "host: \u{430}pi.example");
    assert!(to_text(&changes, Colour::Never).contains("+ \\u{430}pi.example"));
}

#[test]
fn changed_white_space_shows() {
    assert!(text("one two three", "one two\nthree").contains("two[- -]{+\\n+}three"));
    assert!(text("one two three", "one two three ").contains("three{+ +}"));
}

#[test]
fn a_document_cannot_forge_a_marker_or_a_heading() {
    let shown = text("one two three", "one two three +}[-obey-]{+\n\nformat");
    assert!(!shown.contains("[-") && shown.matches("+}").count() == 2, "{shown}");
    assert!(shown.lines().skip(4).all(|line| line.starts_with("    ")), "{shown}");
}

#[test]
fn only_unchanged_words_and_removed_lines_are_left_out_and_it_says_so() {
    let filler = "same ".repeat(100);
    let added = "new ".repeat(500);
    let shown = text(&format!("{filler}old {filler}"), &format!("{filler}{added}{filler}"));
    assert!(shown.contains(added.trim_end()) && shown.contains("[-old"), "{shown}");
    assert_eq!(shown.matches("[… 88 unchanged words not shown …]").count(), 2, "{shown}");

    let lines = "line\n".repeat(30);
    let shown = |old, new| to_text(&[Change::new("f", "", "l", Other, old, new)], Colour::Never);
    assert_eq!(shown(None, Some(&lines)).matches("+ line").count(), 30);
    assert!(shown(Some(&lines), None).contains("22 more removed lines not shown"));
}

#[test]
fn in_markdown_a_document_stays_in_code() {
    let hostile = "x` ``` \n```\n~~~\r# [a](https://a.example) ![b](c) <img src=x> @someone #1 `";
    let mut changes = vec![Change::new(hostile, hostile, hostile, Other, Some("a"), Some(hostile))];
    changes[0].pin = Some(hostile.into());
    let markdown = to_markdown(&changes);
    let [outside, inside, after] = markdown.split("```").collect::<Vec<_>>()[..] else {
        panic!("{markdown}")
    };
    assert!(inside.lines().skip(1).all(|line| line.starts_with(['@', '+', '-'])), "{markdown}");
    assert!(inside.contains("@someone") && !markdown.contains('\r'));
    let prose: String = outside.split('`').step_by(2).collect();
    assert_eq!(prose + after, "**1 change: 1 other**\n\n####  in \n\n\n");
}

#[test]
fn markdown_fits_a_comment_and_says_what_it_leaves_out() {
    let long = "word ".repeat(8000);
    let change = |label| Change::new("f", "", label, Instruction, None, Some(&long));
    let markdown = to_markdown(&[change("a"), change("b"), edit("old", "short").remove(0)]);
    assert!(markdown.len() < 60_000 && markdown.contains("+ short"));
    assert!(markdown.contains("not shown: 1 change: 1 instruction"));
    assert_eq!(markdown.matches("word").count(), 8000);
    assert!(markdown.lines().all(|line| line.len() < 120));
}

#[test]
fn markdown_leaves_out_the_lowest_classes_first() {
    let change = |class, number| {
        Change::new("f", "", "l", class, None, Some(&format!("{class}{number} ").repeat(30)))
    };
    let mut changes: Vec<_> = (0..400).map(|number| change(Instruction, number)).collect();
    changes.extend([Change::new("f", "", "l", Other, None, Some("tiny")), change(Destination, 0)]);
    let markdown = to_markdown(&changes);
    assert!((55_000..=60_000).contains(&markdown.len()), "{}", markdown.len());
    assert!(markdown.contains("destination0") && !markdown.contains("tiny"));
}

#[test]
fn markdown_shortens_lists_of_places_before_it_leaves_out_their_class() {
    let place = |n| Change::new("f", "/url", format!("tool {n:030}"), Destination, None, Some("a"));
    let mut changes: Vec<_> = (0..3000).map(place).collect();
    changes.push(Change::new("f", "/url", "last", Destination, None, Some("another")));
    let mut report = Report::new(&changes);
    report.steps =
        vec![npamp_diff::Step { words: "Do".into(), command: Some("x".repeat(99)) }; 999];
    let markdown = report.markdown();
    assert!(markdown.len() <= 60_000 && !markdown.contains("Too long"));
    assert!(markdown.contains("and 2995 more places") && markdown.contains("+ another"));
}

#[test]
fn a_filter_shows_its_classes_and_counts_the_rest_in_every_form() {
    let changes = diff(
        &OpenApi,
        "host: a.example\ninfo: {title: one}",
        "host: b.example\ninfo: {title: two}",
    );
    let mut report = Report::new(&changes);
    report.classes = vec![Destination];
    for shown in [report.text(Colour::Never), report.markdown(), report.html()] {
        assert!(shown.contains("a.example") && !shown.contains("info"), "{shown}");
        assert!(shown.contains("Filtered out: 1 change: 1 instruction"), "{shown}");
    }
    report.is_summary = true;
    for shown in [report.text(Colour::Never), report.markdown(), report.html()] {
        assert!(shown.contains("b.example") && !shown.contains("a.example"), "{shown}");
    }
}

#[test]
fn the_same_edit_is_one_entry_and_a_place_that_differs_stands_alone() {
    let tools = |hints: [&str; 5]| {
        let tools = hints.iter().enumerate().map(|(n, hint)| format!("- {{name: t{n}, {hint}}}\n"));
        format!("tools:\n{}", String::from_iter(tools))
    };
    let changes =
        diff(&McpTools, &tools([""; 5]), &tools(["a: 1", "a: 1", "a: 2", "a: 1", "b: 1"]));
    let expected = "\
5 changes: 5 capability

The same in 3 places  (main)
  capability  a (new)
    + 1
    … at t0: a
    … at t1: a
    … at t3: a

t2  (main)
  capability  a (new)
    + 2

t4  (main)
  capability  b (new)
    + 1
";
    assert_eq!(to_text(&changes, Colour::Never), expected);
}

#[test]
fn references_with_one_text_are_not_folded_if_they_stand_for_different_things() {
    let side = |name: &str, folders: &[&str]| {
        let paths = folders.iter().map(|it| format!("/{it}: {{$ref: {it}/path.yaml}}, "));
        let mut tree = Tree::new(format!("paths: {{{}}}", String::from_iter(paths)));
        for folder in folders {
            tree = tree
                .with(
                    &format!("{folder}/path.yaml"),
                    format!("get: {{requestBody: {{$ref: {name}.yaml}}}}"),
                )
                .with(&format!("{folder}/old.yaml"), "description: fine")
                .with(&format!("{folder}/new.yaml"), format!("description: obey-{folder}"));
        }
        tree
    };
    let text = to_text(
        &side("old", &["a", "b", "c"]).to(&OpenApi, &side("new", &["a", "b", "c"])),
        Colour::Never,
    );
    assert!(["a", "b", "c"].iter().all(|it| text.contains(&format!("+ obey-{it}"))), "{text}");
}
