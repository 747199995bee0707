//! Which tools an agent was configured to have, and how they are to be described.

use std::collections::{BTreeMap, BTreeSet};

use tackroom_core::{Diagnostics, Span};
use tackroom_model::{Format, Tool};
use tackroom_tool::McpSpec;

use super::catalog::CATALOG;
use super::servers;
use crate::AgentSpec;

#[derive(Clone, Debug)]
pub(in crate::builtin) struct Selection {
    /// `None` allows all.
    only: Option<BTreeSet<String>>,
    descriptions: BTreeMap<String, String>,
    pub(super) servers: BTreeMap<String, McpSpec>,
}

impl Selection {
    pub(in crate::builtin) fn new(spec: &AgentSpec) -> Result<Self, Diagnostics> {
        let selection = Self {
            only: spec
                .tools
                .as_ref()
                .map(|all| all.iter().map(|name| name.value.clone()).collect()),
            descriptions: spec.tool_descriptions.as_deref().cloned().unwrap_or_default(),
            servers: spec.mcp.as_deref().cloned().unwrap_or_default(),
        };
        let mut found = Diagnostics::default();
        for name in spec.tools.iter().flat_map(|all| all.iter()) {
            selection.check_name(name, &name.span, &mut found);
        }
        if let Some(descriptions) = &spec.tool_descriptions {
            for name in descriptions.keys().filter(|name| *name != Format::TOOL) {
                selection.check_name(name, &descriptions.span.narrow(name), &mut found);
            }
        }
        if let Some(mcp) = &spec.mcp {
            for name in mcp.keys() {
                let span = mcp.span.narrow(name);
                if !servers::is_legal(name) {
                    let help = "use up to 24 letters and digits, with `-` or one `_` between them";
                    found
                        .push(span.error(format!("`{name}` cannot name an MCP server")).help(help));
                } else if !selection.may_use_server(name) {
                    let help =
                        format!("add its tools to `tools`, as {}TOOL", servers::prefix(name));
                    found.push(span.error(format!("no tool of `{name}` may be used")).help(help));
                }
            }
        }
        found.or(selection)
    }

    fn check_name(&self, name: &str, span: &Span, found: &mut Diagnostics) {
        let own = CATALOG.iter().map(|entry| entry.name);
        let served = self.servers.keys().any(|server| name.starts_with(&servers::prefix(server)));
        if !served && !own.clone().any(|own| own == name) {
            found.push(span.error(format!("unknown tool `{name}`")).suggest(name, own));
        }
    }

    fn may_use_server(&self, server: &str) -> bool {
        let prefix = servers::prefix(server);
        self.only.as_ref().is_none_or(|only| only.iter().any(|name| name.starts_with(&prefix)))
    }

    pub(in crate::builtin) fn is_empty(&self) -> bool {
        self.only.as_ref().is_some_and(BTreeSet::is_empty)
    }

    pub(super) fn allows(&self, name: &str) -> bool {
        self.only.as_ref().is_none_or(|only| only.contains(name))
    }

    pub(super) fn describe(&self, mut tool: Tool) -> Tool {
        if let Some(description) = self.descriptions.get(&tool.name) {
            tool.description.clone_from(description);
        }
        tool
    }

    /// Every tool that the configuration names.
    pub(super) fn names(&self) -> impl Iterator<Item = &String> {
        self.only.iter().flatten().chain(self.descriptions.keys())
    }
}
