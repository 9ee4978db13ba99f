use crate::finding::Sink;
use crate::rule::{Check, Context, Group, Rule};
use crate::schema::Node;
use crate::{Client, Severity, Tool};

pub(in crate::rules) const RULE: Rule = Rule {
    id: "name-length",
    group: Group::Clients,
    severity: Severity::Warning,
    summary: "A tool's name is too long once a client has put the server's name before it.",
    why: "The server's name is the user's choice, and is taken to have 6 characters. It is an error if \
          the name alone is over 64.",
    breaks: "Cursor past 60, Gemini CLI past 63, OpenAI and VS Code past 64, Anthropic past 128",
    families: &[],
    bad: r#"{"name": "list_all_of_the_bookings_for_one_meeting_room_by_their_date"}"#,
    good: r#"{"name": "list_bookings"}"#,
    check: Check::Tool(check),
};

const SHORT_SERVER_NAME: &str = "server";

fn check(tool: &Tool, _: &[Node<'_>], context: &Context<'_>, sink: &mut Sink) {
    let length = tool.name.chars().count();
    let overrun = |client: &Client| {
        let (limit, full) =
            (client.name?, length + client.prefix.replace("{server}", SHORT_SERVER_NAME).len());
        (full > limit).then(|| format!("{} allows {limit}, and makes it {full}", client.title))
    };
    let overruns: Vec<_> = context.clients.iter().filter_map(overrun).collect();
    if !overruns.is_empty() {
        let finding = sink
            .add("/name", format!("the name has {length} characters"), "shorten it to 50 or fewer")
            .rate(if length > 64 { Severity::Error } else { Severity::Warning });
        finding.details = overruns;
    }
}
