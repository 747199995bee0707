//! A tool as users write it in YAML.

use std::collections::BTreeMap;
use std::num::{NonZeroU8, NonZeroU32};

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use tackroom_core::Spanned;

type Text = Spanned<String>;

/// Something that a use case may call. It has one of `http`, `mcp` and `run`.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ToolSpec {
    pub(crate) http: Option<Spanned<HttpSpec>>,
    pub(crate) mcp: Option<Spanned<McpToolSpec>>,
    /// A shell command. It reads its arguments as JSON on stdin, and prints its result.
    pub(crate) run: Option<Text>,
    /// A JSON Schema that the arguments must fit.
    pub(crate) input: Option<Spanned<Value>>,
    /// A CEL condition on `data`, for a backend that reports failure inside a successful answer.
    pub(crate) ok: Option<Text>,
    /// Whether the same idempotency key twice has one effect. Default: true for `http`, else false.
    pub(crate) idempotent: Option<bool>,
    /// How long each attempt may take. Default: 20.
    pub(crate) timeout_seconds: Option<NonZeroU32>,
    /// How often a call is tried, where trying again is safe. Default: 3.
    pub(crate) attempts: Option<NonZeroU8>,
}

impl ToolSpec {
    /// The shell command that it or its server is, if that runs with the PATH that we have.
    pub fn script(&self) -> Option<&Text> {
        let server = self.mcp.as_ref().filter(|mcp| !mcp.env.contains_key("PATH"));
        self.run.as_ref().or(server.and_then(|mcp| mcp.run.as_ref()))
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct HttpSpec {
    /// GET by default.
    #[serde(default)]
    pub(crate) method: Method,
    /// It may hold `{user.NAME}`, `{fields.NAME}`, `{conversation}` and `{env.NAME}`.
    pub(crate) url: Text,
    /// Headers with a fixed value.
    #[serde(default)]
    pub(crate) headers: BTreeMap<String, Text>,
    /// Secret headers, each with the environment variable that holds its value.
    #[serde(default)]
    pub(crate) headers_env: BTreeMap<String, Text>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub(crate) enum Method {
    #[default]
    Get,
    Post,
    Put,
    Patch,
    Delete,
}

/// One tool of an MCP server, which has either `run` or `url`.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct McpToolSpec {
    /// The server's name for the tool, if it is not ours.
    pub(crate) tool: Option<String>,
    /// A shell command that starts the server, which speaks on stdin and stdout.
    pub(crate) run: Option<Text>,
    /// More environment variables for that command.
    #[serde(default)]
    pub(crate) env: BTreeMap<String, String>,
    /// Where a server speaks Streamable HTTP. It may hold `{env.NAME}`.
    pub(crate) url: Option<Text>,
    /// Secret headers for that URL, each with the environment variable that holds its value.
    #[serde(default)]
    pub(crate) headers_env: BTreeMap<String, Text>,
}
