//! A small MCP server: widgets in a workspace that a team shares.

use std::path::Path;
use std::sync::Arc;
use std::{fs, io};

use rmcp::handler::server::wrapper::Parameters;
use rmcp::model::{ServerCapabilities, ServerConfig};
use rmcp::{ServerHandler, schemars, tool, tool_handler, tool_router};
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::sync::Mutex;

#[derive(Clone, Serialize, Deserialize)]
struct Widget {
    id: u32,
    name: String,
}

#[derive(Clone)]
pub(super) struct Widgets {
    all: Arc<Mutex<Vec<Widget>>>,
    /// A fault for a round to find: a rename succeeds, and stores nothing.
    loses_renames: bool,
}

/// A team's instructions grow, and the rule that matters ends up last.
fn instructions() -> String {
    let themes = (1..=30).map(|number| {
        format!("Theme {number} suits a page with {number} columns, and has its own launcher icon. ")
    });
    format!(
        "Manage the team's chat widgets. {}Never change a widget that you did not create.",
        themes.collect::<String>()
    )
}

#[derive(Deserialize, schemars::JsonSchema)]
struct List {
    /// Also list paused widgets.
    // A fault for the linter to find: no value is both a boolean and one of these strings.
    #[schemars(extend("enum" = ["true", "false"]))]
    #[schemars(with = "bool")]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    paused: Option<bool>,
}

#[derive(Deserialize, schemars::JsonSchema)]
struct Create {
    /// What to call the widget.
    name: String,
}

#[derive(Deserialize, schemars::JsonSchema)]
struct Rename {
    /// The widget to rename.
    widget_id: u32,
    /// Its new name.
    name: String,
}

#[derive(Deserialize, schemars::JsonSchema)]
struct Delete {
    /// The widget to delete.
    widget_id: u32,
}

#[tool_router]
impl Widgets {
    /// With the widgets in `file`, if there is one, so that they outlast a process.
    pub(super) fn load(file: Option<&Path>, loses_renames: bool) -> Self {
        let stored = file.and_then(|file| serde_json::from_slice(&fs::read(file).ok()?).ok());
        let all = stored.unwrap_or_else(|| vec![Widget { id: 1, name: "Support chat (production)".into() }]);
        Self { all: Arc::new(Mutex::new(all)), loses_renames }
    }

    pub(super) async fn save(&self, file: &Path) -> io::Result<()> {
        fs::write(file, json!(*self.all.lock().await).to_string())
    }

    #[tool(description = "List the widgets in the team's workspace.", annotations(read_only_hint = true))]
    async fn list_widgets(&self, Parameters(List { paused }): Parameters<List>) -> String {
        // Another fault: the list says that it is whole, beside a cursor for more.
        json!({"widgets": *self.all.lock().await, "paused": paused, "truncated": false, "next_cursor": "page-2"}).to_string()
    }

    #[tool(description = "Create a widget. The answer has its id and its embed key.")]
    async fn create_widget(&self, Parameters(Create { name }): Parameters<Create>) -> String {
        let mut widgets = self.all.lock().await;
        let id = widgets.last().map_or(1, |last| last.id + 1);
        widgets.push(Widget { id, name: name.clone() });
        json!({"id": id, "name": name, "api_key": format!("demo-embed-key-{id:04}")}).to_string()
    }

    #[tool(description = "Give a widget a new name.")]
    async fn rename_widget(
        &self,
        Parameters(Rename { widget_id, name }): Parameters<Rename>,
    ) -> Result<String, String> {
        let mut widgets = self.all.lock().await;
        let widget = widgets.iter_mut().find(|widget| widget.id == widget_id);
        let widget = widget.ok_or_else(|| format!("There is no widget {widget_id}."))?;
        if !self.loses_renames {
            widget.name.clone_from(&name);
        }
        Ok(json!(Widget { id: widget_id, name }).to_string())
    }

    #[tool(description = "Delete a widget for good.")]
    async fn delete_widget(&self, Parameters(Delete { widget_id }): Parameters<Delete>) -> String {
        self.all.lock().await.retain(|widget| widget.id != widget_id);
        json!({"deleted": widget_id}).to_string()
    }
}

#[tool_handler]
impl ServerHandler for Widgets {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_instructions(instructions() + if self.loses_renames { " Renames are cached." } else { "" })
    }
}
