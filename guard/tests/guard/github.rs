//! The shipped `github` policy, on the shapes of that server's arguments and answers.

use onrecord_guard::Policy;
use serde_json::{Value, json};

use crate::{Desk, said};

#[test]
fn an_agent_works_on_its_own_issues_and_branches_in_a_shared_repository() {
    let desk = Desk::new(Policy::shipped("github").unwrap());
    let link = |path: &str| json!({"id": "900", "url": format!("https://github.example/{path}")});
    let in_repo = |repo: &str, mut arguments: Value| {
        (arguments["owner"], arguments["repo"]) = (json!("Acme"), json!(repo));
        arguments
    };
    for (tool, repo, arguments, answer, verdict) in [
        ("list_issues", "site", json!({}), json!([]), "ok"),
        ("issue_write", "site", json!({"method": "create", "title": "t"}), link("acme/site/issues/7"), "ok"),
        (
            "issue_write",
            "SITE",
            json!({"method": "update", "issue_number": 7}),
            link("acme/site/issues/7"),
            "ok",
        ),
        ("issue_write", "site", json!({"method": "update", "issue_number": 900}), json!({}), "not-owned"),
        ("issue_write", "site", json!({"method": "create", "issue_number": 1}), json!({}), "no-rule"),
        ("update_issue_state", "docs", json!({"issue_number": 7}), json!({}), "not-owned"),
        (
            "issue_dependency_write",
            "site",
            json!({"issue_number": 7, "related_issue_number": 1}),
            json!({}),
            "not-owned",
        ),
        (
            "add_issue_comment",
            "site",
            json!({"issue_number": 1}),
            link("acme/site/issues/1#issuecomment-5"),
            "ok",
        ),
        ("create_branch", "site", json!({"branch": "fix/a"}), json!({"ref": "refs/heads/fix/a"}), "ok"),
        ("push_files", "site", json!({"branch": "fix/a"}), json!({}), "ok"),
        ("push_files", "site", json!({"branch": "main"}), json!({}), "not-owned"),
        ("create_pull_request", "site", json!({"title": "t"}), link("acme/site/pull/8"), "ok"),
        ("update_pull_request_title", "site", json!({"pullNumber": 8}), json!({}), "ok"),
        ("merge_pull_request", "site", json!({"pullNumber": 8}), json!({}), "not-owned"),
        ("fork_repository", "site", json!({}), link("me/site"), "ok"),
        ("create_repository", "", json!({"name": "Mine"}), link("Acme/Mine"), "ok"),
        ("delete_file", "mine", json!({"branch": "main"}), json!({}), "ok"),
        ("actions_run_trigger", "mine", json!({}), json!({}), "no-rule"),
        ("delete_repository", "site", json!({}), json!({}), "not-owned"),
        ("delete_repository", "mine", json!({}), json!({}), "ok"),
    ] {
        assert_eq!(
            desk.call("a", tool, in_repo(repo, arguments.clone()), &said(answer)),
            verdict,
            "{tool} {arguments}"
        );
    }
    assert_eq!(
        desk.owned(),
        ["repo/acme/site/branch/fix%2Fa", "repo/acme/site/issue/7", "repo/acme/site/issue/8"]
    );
}
