//! The form for a browser. A document's text is only ever an element's content, and the page's
//! policy lets it load nothing and run only its own script.

use std::fmt::{self, Display, Write};

use data_encoding::BASE64;
use npamp_cc_doc::crypto::Digest;

use super::entry::{Entries, Entry};
use super::fold::{Fold, Group};
use super::line::{Line, Mark, Sign, counted};
use super::summary::{self, Section};
use super::{Report, Step};

pub(super) fn write(report: &Report<'_>) -> String {
    let mut page = Page(String::new());
    page.head(&report.headline());
    page.0 += "<div class=\"summary\">\n";
    report.sections().iter().for_each(|section| page.section(section));
    page.0 += "</div>\n";
    report.filtered().iter().for_each(|filtered| _ = writeln!(page.0, "<p>{filtered}</p>"));
    page.steps(&report.steps);
    page.0 += "</header>\n";

    let groups = report.groups();
    if !groups.is_empty() {
        page.controls(report);
    }
    let mut entries = Entries::default();
    page.0 += "<main>\n";
    groups.iter().for_each(|group| page.group(group, &mut entries));
    page.0 + &format!("</main>\n<script>{SCRIPT}</script>\n</body>\n</html>\n")
}

struct Page(String);

impl Page {
    fn head(&mut self, headline: &str) {
        let [style, script] =
            [STYLE, SCRIPT].map(|own| BASE64.encode(Digest::sha256(own.as_bytes()).octets()));
        _ = write!(
            self.0,
            "<!doctype html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n\
             <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; base-uri 'none'; \
             form-action 'none'; style-src 'sha256-{style}'; script-src 'sha256-{script}'\">\n\
             <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
             <title>npamp diff: {headline}</title>\n<style>{STYLE}</style>\n</head>\n<body>\n\
             <header>\n<p class=\"brand\">npamp diff</p>\n<h1>{headline}</h1>\n"
        );
    }

    fn section(&mut self, section: &Section) {
        let items = |lines: &[String]| {
            String::from_iter(lines.iter().map(|line| format!("<li>{}</li>", Text(line))))
        };
        let (shown, rest) = section.lines.split_at(section.shown.min(LISTED));
        let class = if section.is_grave { " class=\"grave\"" } else { "" };
        let Section { title, lines, .. } = section;
        _ = write!(
            self.0,
            "<section{class}><h2>{title} <small>{}</small></h2><ul>{}</ul>",
            lines.len(),
            items(shown)
        );
        if !rest.is_empty() {
            _ = write!(
                self.0,
                "<details><summary>and {} more</summary><ul>{}</ul></details>",
                rest.len(),
                items(rest)
            );
        }
        self.0 += "</section>\n";
    }

    fn steps(&mut self, steps: &[Step]) {
        for Step { words, command } in steps {
            let command = command.iter().map(|command| format!(": <code>{}</code>", Text(command)));
            _ = writeln!(
                self.0,
                "<p class=\"step\">{}{}</p>",
                Text(words),
                String::from_iter(command)
            );
        }
    }

    /// They are hidden until the script runs, without which the page still shows everything.
    fn controls(&mut self, report: &Report<'_>) {
        self.0 += "<nav hidden aria-label=\"Filters\">\n";
        for (class, count) in summary::by_class(report.shown()) {
            _ = writeln!(
                self.0,
                "<label class=\"{class}\"><input type=\"checkbox\" value=\"{class}\" checked> {class} <small>{count}</small></label>"
            );
        }
        self.0 += CONTROLS;
    }

    fn group(&mut self, group: &Group<'_>, entries: &mut Entries) {
        _ = writeln!(
            self.0,
            "<section><h2>{} <small>{}</small></h2>",
            Text(&group.label),
            Text(&group.file)
        );
        group.folds.iter().for_each(|fold| self.fold(fold, entries));
        self.0 += "</section>\n";
    }

    fn fold(&mut self, fold: &Fold<'_>, entries: &mut Entries) {
        let class = fold.first().class;
        _ = write!(
            self.0,
            "<details open data-class=\"{class}\" data-changes=\"{}\">",
            fold.0.len()
        );
        for (position, entry) in entries.of(fold).entries.iter().enumerate() {
            let Entry { class, heading, body, depth } = entry;
            let title = format!("<b class=\"{class}\">{class}</b> {}", Text(heading));
            _ = match position {
                0 => write!(self.0, "<summary>{title}</summary><div>"),
                _ => write!(self.0, "<div class=\"behind depth{depth}\"><h3>{title}</h3>"),
            };
            self.rows(body);
            self.0 += "</div>";
        }
        let places = fold.places();
        if !places.is_empty() {
            let open = if places.len() <= LISTED { " open" } else { "" };
            let count = counted(places.len(), "place");
            _ = write!(self.0, "<details class=\"places\"{open}><summary>In {count}</summary><ul>");
            places.iter().for_each(|place| _ = write!(self.0, "<li>{}</li>", Text(place)));
            self.0 += "</ul></details>";
        }
        self.0 += "</details>\n";
    }

    /// A whole old value stands beside the whole new one, and a line of a text beside itself.
    fn rows(&mut self, lines: &[Line]) {
        let is_whole = |line: &Line| matches!(line.sign, Sign::Removed | Sign::Added);
        for run in lines.chunk_by(|a, b| is_whole(a) && is_whole(b)) {
            self.0 += "<div class=\"row\">";
            match run[0].sign {
                Sign::Notice => self.cell("notice", run, None),
                Sign::Edited | Sign::Unchanged => {
                    self.cell("old", run, Some(Mark::Inserted));
                    self.cell("new", run, Some(Mark::Deleted));
                }
                Sign::Removed | Sign::Added => {
                    let (old, new) =
                        run.split_at(run.partition_point(|line| line.sign == Sign::Removed));
                    self.cell("old removed", old, None);
                    self.cell("new added", new, None);
                }
            }
            self.0 += "</div>";
        }
    }

    fn cell(&mut self, class: &str, lines: &[Line], without: Option<Mark>) {
        if lines.is_empty() {
            return;
        }
        _ = write!(self.0, "<div class=\"{class}\">");
        for line in lines {
            for span in line.spans.iter().filter(|span| Some(span.mark) != without) {
                let text = Text(&span.text);
                _ = match span.mark {
                    Mark::None => write!(self.0, "{text}"),
                    Mark::Deleted => write!(self.0, "<del>{text}</del>"),
                    Mark::Inserted => write!(self.0, "<ins>{text}</ins>"),
                    Mark::Notice => write!(self.0, "<i>{text}</i>"),
                };
            }
            self.0.push('\n');
        }
        self.0 += "</div>";
    }
}

/// An element's content.
struct Text<'a>(&'a str);

impl Display for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;"))
    }
}

const STYLE: &str = include_str!("report.css");
const SCRIPT: &str = include_str!("report.js");
const CONTROLS: &str = r#"<input type="search" placeholder="Search" aria-label="Search the entries">
<button type="button">Fold all</button>
<output aria-live="polite"></output>
<small class="keys"><kbd>j</kbd> <kbd>k</kbd> move · <kbd>Enter</kbd> folds · <kbd>a</kbd> folds all · <kbd>/</kbd> searches · <kbd>1</kbd>–<kbd>7</kbd> filter</small>
</nav>
"#;
/// The lines of a list that are in sight until it is unfolded.
const LISTED: usize = 12;
