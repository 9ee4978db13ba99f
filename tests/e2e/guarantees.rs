//! The page of guarantees names the test behind each.

use std::path::Path;

#[test]
fn each_test_that_the_guarantees_name_exists() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let page = std::fs::read_to_string(root.join("docs/guarantees.md")).unwrap();
    let promises: Vec<_> = page.lines().filter(|line| line.starts_with("| ")).skip(1).collect();
    assert!(!promises.is_empty());
    for promise in promises {
        let links: Vec<_> = promise.split("[`").skip(1).collect();
        assert!(!links.is_empty(), "no test shows {promise}");
        for link in links {
            let (test, rest) = link.split_once("`](../").unwrap();
            let file = rest.split_once(')').unwrap().0;
            let source = std::fs::read_to_string(root.join(file)).unwrap();
            let (before, _) = source.split_once(&format!("fn {test}(")).unwrap_or_default();
            let is_test =
                before.trim_end().ends_with("#[test]") || source.contains(&format!("\ndef {test}("));
            assert!(is_test, "{file} has no test {test}");
        }
    }
}
