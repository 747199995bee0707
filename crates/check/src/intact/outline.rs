//! Cuts a file into its tests and the code that supports them.

use std::collections::BTreeSet;

use super::languages::{Language, Part, Source, fits};
use super::reach::Reach;
use super::{names, tables};
use crate::syntax::Node;

pub(super) struct File<'a> {
    pub(super) source: Source<'a>,
    pub(super) language: &'static Language,
    pub(super) reach: Reach,
    /// Its hooks act on old tests in other files, as those of a `conftest.py` do.
    pub(super) reaches_others: bool,
    pub(super) units: Vec<Unit>,
}

#[derive(Default)]
pub(super) struct Unit {
    /// The classes, modules or `describe` blocks around it.
    pub(super) scope: Vec<String>,
    /// A test's name, or what support code defines. None for a plain statement.
    pub(super) names: Vec<String>,
    pub(super) is_test: bool,
    /// The runner calls or reads it without any test naming it.
    pub(super) is_hook: bool,
    /// The head of a group with tests, each of which holds a copy.
    pub(super) is_redundant: bool,
    /// All that must stay: the heads around it, its attributes, and itself without a test's name.
    pub(super) code: Node,
    /// Skip and only markers. They may go, but not come.
    pub(super) markers: BTreeSet<String>,
    /// Whatever else keeps it from running. New tests may have these.
    pub(super) conditions: BTreeSet<String>,
}

/// What a unit takes from all that is around it.
#[derive(Clone, Default)]
struct Place {
    scope: Vec<String>,
    heads: Vec<Node>,
    markers: BTreeSet<String>,
    conditions: BTreeSet<String>,
}

impl<'a> File<'a> {
    pub(super) fn new(
        source: Source<'a>,
        language: &'static Language,
        reach: Reach,
        reaches_others: bool,
    ) -> Self {
        let mut root = (language.parse)(&source);
        tidy(&mut root, language);
        tables::mark(&mut root, language);
        let conditions = reach.conditions.iter().cloned().collect();
        let units = walk(&root, Place { conditions, ..Place::default() }, language);
        Self { source, language, reach, reaches_others, units }
    }

    /// A name such as `testing.py` does not make a file a test file. What it holds does.
    pub(super) fn matters(&self) -> bool {
        self.source.is_test_file || self.reaches_others || self.units.iter().any(|it| it.is_test)
    }

    /// The start of what `node` says, for a log.
    pub(super) fn quote(&self, node: &Node) -> String {
        let text = self.source.text.get(node.bytes.clone()).unwrap_or_default();
        format!("`{}`", tackroom_core::text::headline(text, 80))
    }
}

/// Takes out the statements that may change freely.
fn tidy(node: &mut Node, language: &Language) {
    if node.is(language.bodies) {
        node.children.retain(|it| !it.is(&["{", "}"]) && !(language.is_filler)(it));
    }
    node.children.iter_mut().for_each(|child| tidy(child, language));
}

fn walk(body: &Node, mut place: Place, language: &Language) -> Vec<Unit> {
    let mut units: Vec<Unit> = Vec::new();
    for part in (language.parts)(body) {
        let found = match part {
            Part::Condition(condition) => {
                place.conditions.insert(condition);
                continue;
            }
            Part::Test { name, attributes, code } => {
                let unit = place.under(attributes, language).unit(vec![name], code, language);
                vec![Unit { is_test: true, ..unit }]
            }
            Part::Group { name, attributes, head, body } => {
                let mut inside = place.under(attributes, language);
                inside.heads.extend(head);
                let itself = inside.unit(vec![name.clone()], Node::leaf("group", &name), language);
                inside.scope.push(name);
                let mut members = walk(body, inside, language);
                let is_redundant = members.iter().any(|member| member.is_test);
                members.insert(0, Unit { is_redundant, ..itself });
                members
            }
            Part::Other { attributes, node } => {
                let place = place.under(attributes, language);
                wrapped_tests(node, &place, language).unwrap_or_else(|| {
                    let mut unit =
                        place.unit(names::defined(node, language), node.clone(), language);
                    unit.is_hook = is_hook(&unit, &place, language);
                    vec![unit]
                })
            }
        };
        if language.redefines
            && let Some(later) = found.first().filter(|later| later.scope == place.scope)
        {
            shadow(&mut units, later);
        }
        units.extend(found);
    }
    let of_this_body = |unit: &&Unit| unit.is_hook && unit.scope == place.scope;
    let wide: Vec<_> =
        units.iter().filter(of_this_body).flat_map(|it| it.markers.clone()).collect();
    units.iter_mut().filter(|it| it.is_test).for_each(|test| test.markers.extend(wide.clone()));
    units
}

/// The units inside an `if`, a loop or a function, if tests are among them.
fn wrapped_tests(node: &Node, place: &Place, language: &Language) -> Option<Vec<Unit>> {
    fn hollow<'a>(node: &'a Node, language: &Language, bodies: &mut Vec<&'a Node>) -> Node {
        let mut head = node.without(|_| true);
        if node.is(language.bodies) {
            bodies.push(node);
        } else {
            head.children = node.children.iter().map(|it| hollow(it, language, bodies)).collect();
        }
        head
    }
    let mut bodies = Vec::new();
    let head = hollow(node, language, &mut bodies);
    let mut units = Vec::new();
    for (branch, body) in bodies.into_iter().enumerate() {
        let mut inside = place.clone();
        inside.heads.extend([head.clone(), Node::leaf("branch", &branch.to_string())]);
        units.extend(walk(body, inside, language));
    }
    units.iter().any(|unit| unit.is_test).then_some(units)
}

fn is_hook(unit: &Unit, place: &Place, language: &Language) -> bool {
    let attributes = place.heads.iter().filter(|head| head.is(language.attributes));
    let mut words = unit.names.iter().map(String::as_str).chain(attributes.flat_map(Node::tokens));
    words.any(|word| language.hooks.iter().any(|hook| fits(hook, word)))
}

/// Where a name can be given twice, only the last definition is run.
fn shadow(earlier: &mut [Unit], later: &Unit) {
    for test in earlier.iter_mut().filter(|unit| unit.is_test) {
        let name = test.scope.get(later.scope.len()).or(test.names.first());
        if let Some(name) = name.filter(|name| later.names.contains(name)) {
            test.conditions.insert(format!("a later definition of {name}"));
        }
    }
}

impl Place {
    fn under(&self, attributes: Vec<Node>, language: &Language) -> Self {
        let mut place = self.clone();
        for attribute in attributes {
            if attribute.kind == "condition" {
                place.conditions.insert(attribute.token);
            } else if !language.markers_in(&attribute).is_empty() && !has_table(&attribute) {
                place.markers.insert(attribute.text());
            } else if !language.is_harmless(&attribute) {
                place.heads.push(attribute);
            }
        }
        place
    }

    fn unit(&self, names: Vec<String>, own: Node, language: &Language) -> Unit {
        let mut code = Node::leaf("unit", "");
        code.bytes = own.bytes.clone();
        code.children = self.heads.iter().cloned().chain([own]).collect();
        let mut markers = self.markers.clone();
        markers.extend(language.markers_in(&code));
        let (scope, conditions) = (self.scope.clone(), self.conditions.clone());
        Unit { scope, names, code, markers, conditions, ..Unit::default() }
    }
}

/// A list of cases of which one is marked is still a list of cases.
fn has_table(attribute: &Node) -> bool {
    attribute.descendants().any(|node| node.is_table)
}
