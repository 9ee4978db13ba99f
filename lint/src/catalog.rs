//! What a server says of itself, as raw JSON. The definitions that matter most are those that typed parsers reject.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, OnceLock};

use onrecord_wire::json::MAX_DEPTH;
use onrecord_wire::{Json, TOOLS_LIST};
use serde_json::Value;

use crate::openapi::{self, Part};
use crate::schema::{self, Node, Side};
use crate::validation::Validator;
use crate::{Client, protocol};

/// A larger definition is reported and not read.
const MAX_TOOL_BYTES: usize = 4 * 1024 * 1024;

#[derive(Debug, Default)]
pub struct Server {
    pub name: String,
    pub instructions: Option<String>,
    pub tools: Vec<Tool>,
    /// The name and version that the client gave, in a recorded run.
    pub client: Option<(String, String)>,
    /// The protocol revision in use, where it is known.
    pub revision: Option<String>,
    /// The protocol's fields that were null, by the method that was answered. Each tool has its own.
    pub(crate) nulls: BTreeMap<String, BTreeSet<String>>,
    /// Whether it comes from a file that a program may have written anew, and not from a message.
    pub(crate) is_copy: bool,
    /// The OpenAPI document whose operations and schemas stand in `tools`.
    pub(crate) document: Option<Arc<Value>>,
}

#[derive(Debug, Default)]
pub struct Tool {
    pub name: String,
    pub definition: Value,
    /// Its size as compact JSON.
    pub(crate) bytes: usize,
    /// The pointers of the protocol's fields that are null.
    pub(crate) nulls: Vec<String>,
    /// Why `definition` is null.
    pub(crate) unreadable: Option<String>,
    /// In an OpenAPI document, where its schemas are.
    pub(crate) api_schemas: Vec<String>,
    validators: [OnceLock<Option<Validator>>; 2],
}

impl Server {
    pub fn named(name: &str) -> Self {
        Self { name: name.to_owned(), ..Self::default() }
    }

    /// Reads a JSON-RPC reply, an object with `tools`, a bare list, or an OpenAPI document.
    pub fn read(name: &str, document: Json<'_>) -> Result<Self, String> {
        let mut server = Self::named(name);
        if document.get("openapi").or(document.get("swagger")).is_some() {
            let document: Value = serde_json::from_str(document.raw())
                .map_err(|error| format!("it cannot be read: {error}"))?;
            server.tools = openapi::parts(&document).into_iter().map(Tool::of_api).collect();
            server.name = document["info"]["title"].as_str().map_or(server.name, str::to_owned);
            server.document = Some(Arc::new(document));
            return Ok(server);
        }
        let top = document.get("result").unwrap_or(document);
        let tools =
            Some(top).filter(|top| top.is_array()).or(top.get("tools")).filter(|tools| tools.is_array());
        let is_tool = |item: Json<'_>| item.get("name").or(item.get("inputSchema")).is_some();
        match (tools, document.get("error").and_then(|error| error.get("message")?.string())) {
            (Some(tools), _) if !top.is_array() || tools.items().next().is_none() || tools.items().any(is_tool) => server.set_tools(tools.items()),
            (None, _) if top.get("instructions").is_some() && top.get("tools").is_none() => {}
            (_, Some(message)) => return Err(format!("it is an error reply, not a tool list: {message}")),
            _ => return Err(r#"it is no tool list. Give a tools/list reply, {"tools": […]}, a list of tools, or an OpenAPI document"#.into()),
        }
        server.is_copy = document.get("jsonrpc").is_none();
        server.note_nulls(TOOLS_LIST, top);
        server.read_introduction(top);
        Ok(server)
    }

    /// Takes the instructions and name from the result of `initialize` or `server/discover`.
    pub fn read_hello(&mut self, hello: Json<'_>) {
        self.note_nulls("initialize", hello);
        self.read_introduction(hello);
    }

    /// Takes the tools from the result of each page of `tools/list`.
    pub fn read_pages(&mut self, pages: &[String]) {
        let pages = || pages.iter().filter_map(|page| Json::parse(page));
        pages().for_each(|page| self.note_nulls(TOOLS_LIST, page));
        self.set_tools(pages().filter_map(|page| page.get("tools")).flat_map(Json::items));
    }

    /// Takes the result of any request but a tool call.
    pub fn note_nulls(&mut self, method: &str, result: Json<'_>) {
        for pointer in protocol::nulls_in_result(method, result) {
            self.nulls.entry(method.to_owned()).or_default().insert(pointer);
        }
    }

    /// The profiles of the client that a recorded run names.
    pub(crate) fn own_clients(&self) -> Vec<&'static Client> {
        self.client.as_ref().map(|(name, version)| Client::recognise(name, version)).unwrap_or_default()
    }

    fn read_introduction(&mut self, hello: Json<'_>) {
        let text = |json: Option<Json<'_>>| json.and_then(Json::string).map(Into::into);
        let info =
            hello.get("serverInfo").or_else(|| hello.get("_meta")?.get("io.modelcontextprotocol/serverInfo"));
        self.instructions = text(hello.get("instructions")).or(self.instructions.take());
        self.revision = text(
            hello
                .get("protocolVersion")
                .or_else(|| hello.get("supportedVersions")?.items().max_by_key(|version| version.raw())),
        );
        self.name = text(info.and_then(|info| info.get("name")))
            .filter(|name: &String| !name.is_empty())
            .unwrap_or(std::mem::take(&mut self.name));
    }

    pub(crate) fn nodes_of<'a>(&'a self, tool: &'a Tool) -> Vec<Node<'a>> {
        let starts = match self.document {
            Some(_) => tool.api_schemas.iter().map(|pointer| (&**pointer, Side::Api)).collect(),
            None => vec![("/inputSchema", Side::Input), ("/outputSchema", Side::Output)],
        };
        schema::nodes(&tool.definition, &starts, self.document.as_deref())
    }

    pub fn set_tools<'a>(&mut self, definitions: impl Iterator<Item = Json<'a>>) {
        self.tools = definitions.enumerate().map(|(at, definition)| Tool::read(at, definition)).collect();
    }
}

impl Tool {
    fn read(at: usize, json: Json<'_>) -> Self {
        let name = json.get("name").and_then(Json::string).filter(|name| !name.is_empty());
        let definition = match json.raw().len() {
            _ if !json.is_object() => Err("it is not a JSON object".to_owned()),
            _ if json.is_too_deep() => Err(format!("it nests deeper than the limit of {MAX_DEPTH} levels")),
            size if size > MAX_TOOL_BYTES => {
                Err(format!("it has {size} bytes, and the limit is {MAX_TOOL_BYTES}"))
            }
            _ => serde_json::from_str(json.raw())
                .map_err(|error| format!("many JSON parsers fail on it ({error})")),
        };
        Self {
            name: name.map_or_else(|| format!("(tool {})", at + 1), Into::into),
            bytes: json.compact().len(),
            nulls: protocol::nulls_in_tool(json),
            unreadable: definition.as_ref().err().cloned(),
            definition: definition.unwrap_or_default(),
            ..Self::default()
        }
    }

    fn of_api(Part { name, definition, schemas: api_schemas }: Part) -> Self {
        Self { name, bytes: definition.to_string().len(), definition, api_schemas, ..Self::default() }
    }

    pub(crate) fn description(&self) -> &str {
        self.definition["description"].as_str().unwrap_or("")
    }

    pub(crate) fn input(&self) -> &Value {
        &self.definition["inputSchema"]
    }

    pub(crate) fn output(&self) -> Option<&Value> {
        self.definition.get("outputSchema").filter(|schema| !schema.is_null())
    }

    pub(crate) fn input_validator(&self) -> Option<&Validator> {
        self.validators[0].get_or_init(|| Validator::new(self.input())).as_ref()
    }

    pub(crate) fn output_validator(&self) -> Option<&Validator> {
        self.validators[1].get_or_init(|| Validator::new(self.output()?)).as_ref()
    }
}
