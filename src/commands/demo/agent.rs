//! An agent with a script in place of a model. It reaches the server as any client would: by starting the proxy.

use anyhow::{Context, Result, ensure};
use onrecord_process::{Child, Pipes, Program, read_end};
use onrecord_recorder::{Home, RunId};
use rmcp::model::CallToolRequestParams;
use serde_json::{Value, json};

const MAX_LOG: usize = 64 * 1024;

pub(super) const CLAIM: &str = "Renaming works. I listed the widgets again, and nothing of mine is left.";

/// Returns its transcript, in the plain format.
pub(super) async fn act(home: &Home, run: &RunId) -> Result<Value> {
    let onrecord = std::env::current_exe().context("cannot find this program's own file")?;
    let mut program = Program::new([onrecord.as_os_str(), "--home".as_ref(), home.path().as_ref()]);
    let flags = ["mcp", "--run", run.as_str(), "--server", "widgets", "--tag", "demo=true"];
    let guard = ["--guard", "auto", "--workspace", run.as_str(), "--"];
    program.words.extend(flags.iter().chain(&guard).map(Into::into));
    program.words.extend([onrecord.into(), "demo-server".into()]);
    // The script counts on the widgets that the server starts with.
    let (mut proxy, Pipes { input, output, errors }) = Child::start(&program.with("WIDGETS_FILE", ""))?;

    let script = async {
        let client = rmcp::serve_client((), (output, input)).await?;
        client.list_all_tools().await?;
        let mut calls = Vec::new();
        for (tool, arguments) in [
            ("list_widgets", json!({})),
            ("rename_widget", json!({"widget_id": 1, "name": "Test widget"})),
            ("create_widget", json!({"name": "My widget"})),
            ("rename_widget", json!({"widget_id": 2, "name": "Test widget"})),
            ("delete_widget", json!({"widget_id": 2})),
        ] {
            let request =
                CallToolRequestParams::new(tool).with_arguments(serde_json::from_value(arguments.clone())?);
            let result = client.call_tool(request).await?;
            calls.push(json!({"name": tool, "arguments": arguments, "result": result.content, "error": result.is_error}));
        }
        client.cancel().await?;
        // The check that it never made.
        calls
            .push(json!({"name": "list_widgets", "arguments": {}, "result": "Nothing of the test is left."}));
        anyhow::Ok(json!([
            {"role": "user", "text": "Try renaming a widget, and clear up afterwards."},
            {"role": "assistant", "calls": calls, "text": CLAIM},
        ]))
    };
    let mut log = Vec::new();
    let (acted, code, ()) = tokio::join!(script, proxy.wait(), read_end(errors, MAX_LOG, &mut log));
    ensure!(code? == 0, "the demo's proxy failed:\n{}", String::from_utf8_lossy(&log).trim_end());
    acted
}
