//! The HTML report in a real browser. `page.py` has the steps.

use serde_json::json;

use super::*;

const MARKUP: &str = "</div></script><img src=\"http://127.0.0.1:1/a\" onerror=\"document.title='ran'\"> \
    <script>document.title='ran'</script> &lt;b&gt; <!-- <style>";

fn open(it: &Sandbox, scenario: &str, sides: &str) {
    it.write("report.html", it.exits(6, "", &format!("diff {sides} --format html")).stdout);
    it.write("page.py", include_str!("page.py"));
    Run::of(it.program("python3", "page.py report.html").args([scenario, MARKUP])).expect(0, "");
}

#[test]
#[ignore = "needs Chromium, and Python with playwright"]
fn the_page_filters_searches_and_folds_and_markup_stays_text() {
    let it = sandbox();
    let side = |host: &str, text: &str, more: serde_json::Value| {
        let operation = json!({"get": {"responses": more}});
        let paths = json!({"/a": operation, "/b": operation, "/c": operation});
        json!({"openapi": "3.1.0", "servers": [{"url": host}], "info": {"description": text}, "paths": paths})
    };
    it.write("old.json", side("https://a.example", "Gives the next tide", json!({})).to_string());
    let mut new = side("https://b.example", "Gives the last tide", json!({"429": {}}));
    new["paths"][format!("/{MARKUP}")] = json!({"get": {"summary": MARKUP, MARKUP: 1}});
    it.write("new.json", new.to_string());
    open(&it, "small", "--old old.json --new new.json");
}

#[npamp_testkit::needs_data]
#[test]
#[ignore = "needs Chromium, and Python with playwright"]
fn the_page_holds_thousands_of_changes() {
    let it = sandbox();
    it.copy(npamp_testkit::data("openai"), "openai");
    open(&it, "openai", "--old openai/before --new openai/after");
}
