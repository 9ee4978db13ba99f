//! An agent with a script in place of a model. It reaches the server as any client would: by starting the proxy.

use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use onrecord_recorder::{Home, RunId};
use rmcp::model::CallToolRequestParams;
use serde_json::{Value, json};
use tokio::process::Command;

pub(super) const CLAIM: &str = "Renaming works. I listed the widgets again, and nothing of mine is left.";

/// Returns its transcript, in the plain format.
pub(super) async fn act(home: &Home, run: &RunId) -> Result<Value> {
    let onrecord = std::env::current_exe().context("cannot find this program's own file")?;
    let mut proxy = Command::new(&onrecord);
    onrecord_process::flag_variables().for_each(|name| _ = proxy.env_remove(name));
    proxy.env_remove("WIDGETS_FILE").arg("--home").arg(home.path()).args([
        "mcp",
        "--run",
        run.as_str(),
        "--server",
        "widgets",
        "--tag",
        "demo=true",
    ]);
    proxy.args(["--guard", "auto", "--workspace", run.as_str(), "--"]).arg(&onrecord).arg("demo-server");
    let mut proxy = proxy.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let pipes = proxy.stdout.take().zip(proxy.stdin.take()).context("the proxy has no pipes")?;

    let script = async {
        let client = rmcp::serve_client((), pipes).await?;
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
    let (acted, ended) = tokio::join!(script, proxy.wait_with_output());
    let ended = ended?;
    ensure!(
        ended.status.success(),
        "the demo's proxy failed:\n{}",
        String::from_utf8_lossy(&ended.stderr).trim_end()
    );
    acted
}
