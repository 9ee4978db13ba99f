use jiff::{SignedDuration, Timestamp};
use onrecord_guard::ledger::{RefusedCall, Right, Selection};
use serde_json::json;

use crate::{Desk, action_of, http};

const BOARDS: &str = r#"
    version = 2
    [[rule]]
    request = "POST /boards/{board}/cards"
    requires = ["board/{path.board}"]
    grants = ["board/{path.board}/card/{result.id}"]
    [[rule]]
    request = "PATCH /boards/{board}"
    requires = ["board/{path.board}"]
    [[rule]]
    request = "PATCH /boards/{board}/cards/{card}"
    requires = ["board/{path.board}/card/{path.card}"]
"#;

#[test]
fn each_way_of_lending_allows_its_own_part() {
    let requests =
        ["POST /boards/1/cards", "PATCH /boards/1", "PATCH /boards/1/cards/2", "PATCH /boards/1/cards/3"];
    for (right, allowed) in [
        (Right::LentInside, [true, false, false, false]),
        (Right::Lent, [true, true, false, false]),
        (Right::LentBelow, [true, true, true, false]),
    ] {
        let desk = Desk::new(BOARDS);
        desk.lend("board/1", "a", right);
        desk.lend("board/1/card/3", "b", Right::Lent);
        let passes = |request| desk.request("a", request, "{}", &http(200, json!({"id": 9}))) == "ok";
        assert_eq!(requests.map(passes), allowed, "{right:?}");
    }
}

#[test]
fn an_approval_is_spent_once_by_the_same_owner_and_call() {
    let desk = Desk::new(BOARDS);
    let refused = |owner: &str, body: &str| RefusedCall {
        at: Timestamp::now(),
        owner: owner.into(),
        workspace: String::new(),
        run: "r".into(),
        call: desk.claimant(owner).call,
        name: String::new(),
        arguments: String::new(),
        code: String::new(),
        reason: String::new(),
        fingerprint: action_of("PATCH /boards/1", body).unwrap().canonical().unwrap(),
        approval: None,
    };
    let spend = |owner, body| desk.ledger.spend_approval(&refused(owner, body)).unwrap();
    let approve = |seconds| {
        let first = desk.ledger.refusals(&Selection::default()).unwrap().remove(0);
        desk.ledger
            .approve(&first, "a person", Timestamp::now() + SignedDuration::from_secs(seconds))
            .unwrap();
    };
    let (call, respelled) = (r#"{"a":1,"b":"é"}"#, r#"{ "b": "\u00e9", "a": 1 }"#);
    assert_eq!(spend("a", call), None);
    approve(-1);
    assert_eq!(spend("a", call), None);
    approve(60);
    let attempts =
        [spend("b", call), spend("a", r#"{"a":2,"b":"é"}"#), spend("a", respelled), spend("a", call)];
    assert_eq!(attempts, [None, None, Some("a person".to_owned()), None]);
}
