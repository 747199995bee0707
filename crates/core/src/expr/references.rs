//! Finds the paths that an expression reads.

use std::collections::HashMap;

use cel::common::ast::{EntryExpr, Expr as Node, IdedExpr, LiteralValue, operators};

use super::Reference;

pub(super) fn of(tree: &IdedExpr) -> Vec<Reference> {
    let mut found = Vec::new();
    collect(tree, &Locals::new(), &mut found);
    found
}

/// Variables that a macro such as `all` binds, each with the path it stands for if that is known.
type Locals<'a> = HashMap<&'a str, Option<Reference>>;

const TYPE_NAMES: [&str; 10] =
    ["bool", "bytes", "double", "int", "list", "map", "null_type", "string", "type", "uint"];

fn path(node: &IdedExpr, locals: &Locals<'_>) -> Option<Reference> {
    let (parent, segment) = match &node.expr {
        Node::Ident(name) if TYPE_NAMES.contains(&name.as_str()) => return None,
        Node::Ident(name) => {
            return locals.get(name.as_str()).cloned().unwrap_or_else(|| Some(vec![name.clone()]));
        }
        Node::Select(select) => (&*select.operand, select.field.as_str()),
        Node::Call(call) if call.func_name == operators::INDEX => match &call.args.get(1)?.expr {
            Node::Literal(LiteralValue::String(key)) => (&call.args[0], key.inner()),
            Node::Literal(LiteralValue::Int(_)) => (&call.args[0], "[]"),
            _ => return None,
        },
        _ => return None,
    };
    let mut path = path(parent, locals)?;
    path.push(segment.to_owned());
    Some(path)
}

fn collect<'a>(node: &'a IdedExpr, locals: &Locals<'a>, found: &mut Vec<Reference>) {
    if let Some(path) = path(node, locals) {
        return found.push(path);
    }
    let children: Vec<&IdedExpr> = match &node.expr {
        Node::Select(select) => vec![&select.operand],
        Node::Call(call) => call.target.as_deref().into_iter().chain(&call.args).collect(),
        Node::List(list) => list.elements.iter().collect(),
        Node::Map(map) => (map.entries.iter())
            .flat_map(|entry| match &entry.expr {
                EntryExpr::MapEntry(entry) => vec![&entry.key, &entry.value],
                EntryExpr::StructField(field) => vec![&field.value],
            })
            .collect(),
        Node::Comprehension(each) => {
            let element =
                path(&each.iter_range, locals).map(|list| [list, vec!["[]".into()]].concat());
            let mut inner = locals.clone();
            inner.extend([(each.iter_var.as_str(), element), (each.accu_var.as_str(), None)]);
            for part in [&each.loop_cond, &each.loop_step, &each.result] {
                collect(part, &inner, found);
            }
            vec![&each.iter_range, &each.accu_init]
        }
        _ => Vec::new(),
    };
    children.into_iter().for_each(|child| collect(child, locals, found));
}
