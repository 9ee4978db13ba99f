//! Where MCP's own fields are in an answer. Members that it does not define, and a tool's data, are not its fields.

use std::collections::BTreeSet;

use onrecord_wire::{Json, TOOLS_CALL, TOOLS_LIST};

/// An object of the protocol.
struct Shape {
    /// Its fields that hold none of the protocol's own, with spaces between them.
    plain: &'static str,
    /// Its fields that hold an object of the protocol, or a list of them.
    nested: &'static [(&'static str, &'static Shape)],
}

const fn flat(plain: &'static str) -> Shape {
    Shape { plain, nested: &[] }
}

const ICON: Shape = flat("src mimeType sizes theme");
const ANNOTATIONS: Shape = flat("audience priority lastModified");
const DECORATIONS: &[(&str, &Shape)] = &[("icons", &ICON), ("annotations", &ANNOTATIONS)];

const HELLO: Shape = Shape {
    plain: "protocolVersion instructions _meta",
    nested: &[
        (
            "serverInfo",
            &Shape { plain: "name title version description websiteUrl", nested: &[("icons", &ICON)] },
        ),
        (
            "capabilities",
            &Shape {
                plain: "experimental extensions logging completions tasks",
                nested: &[
                    ("tools", &flat("listChanged")),
                    ("prompts", &flat("listChanged")),
                    ("resources", &flat("listChanged subscribe")),
                ],
            },
        ),
    ],
};
const TOOL: Shape = Shape {
    plain: "title description outputSchema _meta",
    nested: &[
        ("annotations", &flat("title readOnlyHint destructiveHint idempotentHint openWorldHint")),
        ("execution", &flat("taskSupport")),
        ("icons", &ICON),
    ],
};
const RESOURCE: Shape =
    Shape { plain: "uri name title description mimeType size _meta", nested: DECORATIONS };
const TEMPLATE: Shape =
    Shape { plain: "uriTemplate name title description mimeType _meta", nested: DECORATIONS };
const CONTENTS: Shape = flat("uri mimeType _meta");
const PROMPT: Shape = Shape {
    plain: "name title description _meta",
    nested: &[("arguments", &flat("name description required")), ("icons", &ICON)],
};
/// It stands for one of those below, by its `type`.
static BLOCK: Shape = flat("type");
const TEXT: Shape = Shape { plain: "text _meta", nested: &[("annotations", &ANNOTATIONS)] };
const MEDIA: Shape = Shape { plain: "data mimeType _meta", nested: &[("annotations", &ANNOTATIONS)] };
const EMBEDDED: Shape =
    Shape { plain: "_meta", nested: &[("resource", &CONTENTS), ("annotations", &ANNOTATIONS)] };

const PAGE: &str = "nextCursor _meta";
static RESULTS: [(&str, Shape); 8] = [
    ("initialize", HELLO),
    (TOOLS_LIST, flat("tools nextCursor _meta")),
    (TOOLS_CALL, Shape { plain: "structuredContent isError _meta", nested: &[("content", &BLOCK)] }),
    ("resources/list", Shape { plain: PAGE, nested: &[("resources", &RESOURCE)] }),
    ("resources/templates/list", Shape { plain: PAGE, nested: &[("resourceTemplates", &TEMPLATE)] }),
    ("resources/read", Shape { plain: "_meta", nested: &[("contents", &CONTENTS)] }),
    ("prompts/list", Shape { plain: PAGE, nested: &[("prompts", &PROMPT)] }),
    (
        "prompts/get",
        Shape {
            plain: "description _meta",
            nested: &[("messages", &Shape { plain: "role", nested: &[("content", &BLOCK)] })],
        },
    ),
];

/// Pointers, in which `*` stands for any item of a list. The tools of a page are not looked into.
pub(crate) fn nulls_in_result(method: &str, result: Json<'_>) -> BTreeSet<String> {
    let mut nulls = BTreeSet::new();
    if let Some((_, shape)) = RESULTS.iter().find(|(known, _)| *known == method) {
        collect(result, shape, "", &mut nulls);
    }
    // From 2026-07-28, whose results say their type, structured content may be any JSON value.
    if result.get("resultType").is_some() {
        nulls.remove("/structuredContent");
    }
    nulls
}

pub(crate) fn nulls_in_tool(definition: Json<'_>) -> Vec<String> {
    let mut nulls = BTreeSet::new();
    collect(definition, &TOOL, "", &mut nulls);
    Vec::from_iter(nulls)
}

fn collect(object: Json<'_>, shape: &Shape, pointer: &str, nulls: &mut BTreeSet<String>) {
    let shape = if std::ptr::eq(shape, &BLOCK) { shape_of_block(object) } else { shape };
    for (key, value) in object.members() {
        let inner = shape.nested.iter().find(|(name, _)| *name == key);
        if inner.is_none() && !shape.plain.split(' ').any(|name| name == key) {
            continue;
        }
        let pointer = format!("{pointer}/{key}");
        match inner {
            _ if value.is_null() => _ = nulls.insert(pointer),
            Some((_, inner)) if value.is_array() => {
                value.items().for_each(|item| collect(item, inner, &format!("{pointer}/*"), nulls));
            }
            Some((_, inner)) => collect(value, inner, &pointer, nulls),
            None => {}
        }
    }
}

fn shape_of_block(block: Json<'_>) -> &'static Shape {
    match block.get("type").and_then(Json::string).as_deref() {
        Some("text") => &TEXT,
        Some("image" | "audio") => &MEDIA,
        Some("resource") => &EMBEDDED,
        Some("resource_link") => &RESOURCE,
        _ => &BLOCK,
    }
}
