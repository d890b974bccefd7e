//! The attribute behind `npamp_testkit::needs_data`.

use proc_macro::TokenStream;

/// Marks a test that reads `../shared/data`. It goes above `#[test]` or `#[tokio::test]`.
///
/// Without the data the test is ignored, unless `CI=true`: then it runs, and fails.
#[proc_macro_attribute]
pub fn needs_data(arguments: TokenStream, test: TokenStream) -> TokenStream {
    assert!(arguments.is_empty(), "`needs_data` takes no arguments");
    if !cfg!(ignore_data_tests) {
        return test;
    }
    let mut ignored: TokenStream =
        r#"#[ignore = "needs ../shared/data"]"#.parse().expect("an attribute");
    ignored.extend(test);
    ignored
}
