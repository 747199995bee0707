//! Counts the bytes that an expression builds, which the library does not: a few dozen `map`s
//! that each double their input would fill any machine's memory.
//!
//! Whatever can make a value larger than its inputs is charged before it does so. Our own functions
//! have an `@` in their names, which no expression can spell.

use std::cell::Cell;

use cel::common::ast::{CallExpr, EntryExpr, Expr as Node, IdedExpr, operators};
use cel::common::types::{
    CelBytes, CelInt, CelList, CelMap, CelOptional, CelString, DYN_TYPE, INT_TYPE, LIST_TYPE,
    STRING_TYPE,
};
use cel::common::value::{CowVal, Val};
use cel::{DeclarationError, Env, ExecutionError};

pub(super) const MAX_BYTES: usize = 64 << 20;
/// Roughly what an element of a list or a map takes beside its content.
const ELEMENT_BYTES: usize = 32;
const CHARGE: &str = "@charge";

type Answer<'b, 'v> = Result<CowVal<'b, 'v>, ExecutionError>;

thread_local! {
    /// The library hands its functions nothing but their arguments.
    static SPENT: Cell<usize> = const { Cell::new(0) };
}

pub(super) fn reset() {
    SPENT.set(0);
}

pub(super) fn is_spent() -> bool {
    SPENT.get() > MAX_BYTES
}

pub(super) fn declare(env: &mut Env) -> Result<(), DeclarationError> {
    let (some, all) = (vec![STRING_TYPE, STRING_TYPE, INT_TYPE], vec![STRING_TYPE, STRING_TYPE]);
    env.add_overload(CHARGE, CHARGE, vec![DYN_TYPE], charge)?;
    env.add_member_overload("@replace", "@replace_some", STRING_TYPE, some, replace)?;
    env.add_member_overload("@replace", "@replace_all", STRING_TYPE, all, replace)?;
    env.add_member_overload("@join", "@join", LIST_TYPE, vec![STRING_TYPE], join)
}

/// Rewrites an expression so that it is charged.
pub(super) fn attach(node: &mut IdedExpr) {
    match &mut node.expr {
        Node::Select(select) => attach(&mut select.operand),
        Node::List(list) => list.elements.iter_mut().for_each(charged),
        Node::Map(map) => {
            for entry in &mut map.entries {
                if let EntryExpr::MapEntry(entry) = &mut entry.expr {
                    [&mut entry.key, &mut entry.value].into_iter().for_each(charged);
                }
            }
        }
        Node::Comprehension(each) => {
            let parts =
                [&mut each.iter_range, &mut each.accu_init, &mut each.loop_step, &mut each.result];
            parts.into_iter().for_each(attach);
        }
        Node::Call(call) => {
            call.target.as_deref_mut().into_iter().for_each(attach);
            // A macro adds to its result in place, and each element has been charged by then.
            let is_gathering = matches!(
                call.args.first().map(|first| &first.expr),
                Some(Node::Ident(name)) if name.starts_with('@')
            );
            let copies = [operators::ADD, "quote"].contains(&call.func_name.as_str());
            call.args.iter_mut().for_each(if copies && !is_gathering { charged } else { attach });
            if matches!((call.func_name.as_str(), call.args.len()), ("replace", _) | ("join", 1)) {
                call.func_name.insert(0, '@');
            }
        }
        _ => {}
    }
}

fn charged(node: &mut IdedExpr) {
    attach(node);
    let args = vec![std::mem::take(node)];
    node.expr = Node::Call(CallExpr { func_name: CHARGE.into(), target: None, args });
}

fn spend(bytes: usize) -> Result<(), ExecutionError> {
    SPENT.set(SPENT.get().saturating_add(bytes));
    if is_spent() { Err(ExecutionError::Interrupted) } else { Ok(()) }
}

fn charge<'b, 'v>(mut args: Vec<CowVal<'b, 'v>>) -> Answer<'b, 'v> {
    let value = args.pop().ok_or_else(|| ExecutionError::invalid_argument_count(1, 0))?;
    weigh(value.as_ref())?;
    Ok(value)
}

fn weigh(value: &dyn Val) -> Result<(), ExecutionError> {
    if let Some(list) = value.downcast_ref::<CelList>() {
        spend(list.inner().len() * ELEMENT_BYTES)?;
        list.inner().iter().try_for_each(|element| weigh(element.as_ref()))
    } else if let Some(map) = value.downcast_ref::<CelMap>() {
        spend(map.inner().len() * 2 * ELEMENT_BYTES)?;
        let mut entries = map.inner().iter();
        entries.try_for_each(|(key, value)| weigh(key.inner()).and_then(|()| weigh(value.as_ref())))
    } else if let Some(optional) = value.downcast_ref::<CelOptional>() {
        optional.inner().map_or(Ok(()), weigh)
    } else if let Some(bytes) = value.downcast_ref::<CelBytes>() {
        spend(bytes.inner().len())
    } else {
        spend(text(value).map_or(0, str::len))
    }
}

fn text<'b>(value: &'b (dyn Val + '_)) -> Option<&'b str> {
    Some(value.downcast_ref::<CelString>()?.inner())
}

/// A negative count, as no count, stands for all.
fn replace<'b, 'v>(args: Vec<CowVal<'b, 'v>>) -> Answer<'b, 'v> {
    let [whole, old, new] = [0, 1, 2].map(|at| text(args[at].as_ref()).unwrap_or_default());
    let count = args.get(3).and_then(|count| count.as_ref().downcast_ref::<CelInt>());
    let count = count.and_then(|count| usize::try_from(*count.inner()).ok()).unwrap_or(usize::MAX);
    spend(whole.matches(old).take(count).count().saturating_mul(new.len()))?;
    Ok(CowVal::owned(CelString::from(whole.replacen(old, new, count))))
}

fn join<'b, 'v>(args: Vec<CowVal<'b, 'v>>) -> Answer<'b, 'v> {
    let list = args[0].as_ref().downcast_ref::<CelList>();
    let parts: Option<Vec<_>> =
        list.and_then(|list| list.inner().iter().map(|part| text(part.as_ref())).collect());
    let parts =
        parts.ok_or_else(|| ExecutionError::function_error("join", "it takes only text"))?;
    let separator = text(args[1].as_ref()).unwrap_or_default();
    spend(parts.len().saturating_mul(separator.len()))?;
    Ok(CowVal::owned(CelString::from(parts.join(separator))))
}
