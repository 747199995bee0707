//! A flow drawn as a column of steps, with the way that a run took through it.
//!
//! A stem leads down from each step to the one written after it. Every other route leaves the stem
//! under its condition, and reaches its step by a lane at the right.

use std::ops::Range;

use maud::{Markup, html};
use tackroom_core::{Status, StepId, text};
use tackroom_flow::{Node, Report, Shape, Standing};
use tackroom_project::{Chart, Stay};

use super::{Links, timeline};
use crate::ui::Text;
use crate::ui::parts::Tone;

const STEP_WIDTH: usize = 264;
const STEP_HEIGHT: usize = 46;
const END_HEIGHT: usize = 26;
const ROUTE_HEIGHT: usize = 24;
const LANE_WIDTH: usize = 14;
/// From the left of a step to its stem, and from a box to the steps inside it.
const STEM: usize = 18;
const PADDING: usize = 12;
/// Of the widest letters that a line of each kind is likely to hold.
const NAME_CHAR_WIDTH: usize = 8;
const SMALL_CHAR_WIDTH: usize = 7;

pub(super) fn draw(chart: &Chart, run: &Report, stays: &[Stay<'_>], links: Links<'_>) -> Markup {
    let column = Column::new(&chart.nodes);
    let (height, drawing) = Pen { chart, run, stays, links }.column(&column, None, column.width());
    let (width, height) = (column.width() + 4, height + 4);
    html! {
        svg.graph width=(width) viewBox=(format!("-2 -2 {width} {height}")) role="group"
            aria-label="The flow, with the path taken" { (drawing) }
    }
}

/// The steps of one flow. Position `nodes.len()` is its `done`.
struct Column<'a> {
    nodes: &'a [Node],
    /// For each position that a route leads to from anywhere but the one before it.
    lanes: Vec<Option<usize>>,
}

impl<'a> Column<'a> {
    fn new(nodes: &'a [Node]) -> Self {
        let mut column = Self { nodes, lanes: vec![None; nodes.len() + 1] };
        // In halves: a route leaves below its step, and arrives at the middle of another.
        let mut spans: Vec<Option<Range<usize>>> = vec![None; nodes.len() + 1];
        for (from, node) in nodes.iter().enumerate() {
            let targets = node.exits.iter().filter_map(|exit| column.position(&exit.to));
            for to in targets.filter(|to| *to != from + 1) {
                let span = spans[to].get_or_insert(2 * to..2 * to + 1);
                *span = span.start.min(2 * from + 1)..span.end.max(2 * from + 2);
            }
        }
        let spans = spans.into_iter().enumerate().filter_map(|(to, span)| Some((to, span?)));
        let mut spans: Vec<_> = spans.collect();
        // Short ones go innermost, where they cross the fewest others.
        spans.sort_by_key(|(_, span)| span.len());
        for (placed, (to, span)) in spans.iter().enumerate() {
            let beside =
                spans[..placed].iter().filter(|it| it.1.start < span.end && span.start < it.1.end);
            let in_use: Vec<_> = beside.filter_map(|(other, _)| column.lanes[*other]).collect();
            column.lanes[*to] = (1..).find(|lane| !in_use.contains(lane));
        }
        column
    }

    /// None for `blocked`, which is not drawn as a place of its own.
    fn position(&self, target: &str) -> Option<usize> {
        let step = self.nodes.iter().position(|node| node.id.as_str() == target);
        step.or((target == "done").then_some(self.nodes.len()))
    }

    fn lanes_width(&self) -> usize {
        self.lanes.iter().flatten().max().map_or(0, |lanes| lanes * LANE_WIDTH + 6)
    }

    fn width(&self) -> usize {
        let step = |node: &Node| match node.shape {
            Shape::Flow => Column::new(&node.inner).width() + 2 * PADDING,
            _ => STEP_WIDTH,
        };
        self.nodes.iter().map(step).max().unwrap_or(STEP_WIDTH) + self.lanes_width()
    }
}

/// All of a step's routes to one target.
struct Route<'a> {
    to: &'a str,
    label: String,
    is_taken: bool,
}

struct Pen<'a> {
    chart: &'a Chart,
    run: &'a Report,
    stays: &'a [Stay<'a>],
    links: Links<'a>,
}

impl Pen<'_> {
    /// Its height, and the drawing. `caller` is the step that runs this flow.
    fn column(
        &self,
        column: &Column<'_>,
        caller: Option<&StepId>,
        width: usize,
    ) -> (usize, Markup) {
        let width = width - column.lanes_width();
        let (mut top, mut tops, mut steps, mut routes) = (0, Vec::new(), Vec::new(), Vec::new());
        for (from, node) in column.nodes.iter().enumerate() {
            let (height, step) = self.step(node, width);
            tops.push(top);
            steps.push(html! { g transform=(format!("translate(0 {top})")) { (step) } });
            let bottom = top + height;
            let mut own = self.routes(node);
            own.sort_by_key(|route| column.position(route.to) == Some(from + 1));
            top = bottom + ROUTE_HEIGHT * own.len().max(1) + 6;
            let rows = (1..).map(|row| bottom + row * ROUTE_HEIGHT - 4);
            routes.extend(own.into_iter().zip(rows).map(|(route, y)| (route, from, bottom, y)));
        }
        tops.push(top);

        // What was taken is drawn over what was not.
        routes.sort_by_key(|(route, ..)| route.is_taken);
        let routes = routes.into_iter().map(|(route, from, bottom, y)| {
            let (line, head) = match column.position(route.to) {
                None => (format!("V{}q0 6 6 6h6", y - 12), String::new()),
                Some(to) if to == from + 1 => {
                    (format!("V{}", tops[to] - 6), format!("M{STEM} {}l-4 -7h8z", tops[to] - 1))
                }
                Some(to) => {
                    let is_end = to == column.nodes.len();
                    let (end, height) = if is_end { (72, END_HEIGHT) } else { (width, STEP_HEIGHT) };
                    let lane = width + column.lanes[to].unwrap_or_default() * LANE_WIDTH + 4;
                    let arrival = tops[to] + height / 2;
                    (detour(y, lane, arrival, end + 6), format!("M{} {arrival}l7 -4v8z", end + 1))
                }
            };
            let is_block = column.position(route.to).is_none();
            let room = (width - STEM) / SMALL_CHAR_WIDTH;
            html! {
                g.route.taken[route.is_taken].bad[is_block] {
                    title { (Text(&route.label)) " to " (Text(route.to)) }
                    path.stroke d=(format!("M{STEM} {bottom}{line}")) {}
                    @if is_block {
                        text x=(STEM + 16) y=(y - 2) { (Text(text::headline(&route.label, room - 10))) tspan { " → blocked" } }
                    } @else {
                        path d=(head) {}
                        text x=(STEM + 10) y=(y - 5) { (Text(text::headline(&route.label, room))) }
                    }
                }
            }
        });
        let is_done = match caller {
            None => self.run.status == Standing::Stopped(Status::Done),
            Some(caller) => self.visits(caller).last().is_some_and(|stay| stay.report.ended),
        };
        let drawing = html! {
            @for route in routes { (route) }
            @for step in steps { (step) }
            g.end.good[is_done] transform=(format!("translate(0 {top})")) {
                rect width="72" height=(END_HEIGHT) rx="13" {}
                text x="36" y="17" text-anchor="middle" { "done" }
            }
        };
        (top + END_HEIGHT, drawing)
    }

    fn routes<'n>(&self, node: &'n Node) -> Vec<Route<'n>> {
        let mut routes = Vec::<Route>::new();
        for exit in &node.exits {
            let when = exit.when.as_deref().unwrap_or_default();
            match routes.iter_mut().find(|route| route.to == exit.to) {
                Some(route) => route.label += &format!(", or {when}"),
                None => {
                    let is_taken = self.chart.taken.contains(&(node.id.clone(), exit.to.clone()));
                    routes.push(Route { to: &exit.to, label: when.to_owned(), is_taken });
                }
            }
        }
        // Nearly every step has this one, and beside the stem it would read as the way on.
        routes.retain(|it| it.is_taken || it.to != "blocked" || it.label != "else");
        routes
    }

    fn step(&self, node: &Node, width: usize) -> (usize, Markup) {
        let inside = width - 2 * PADDING;
        let inner = match node.shape {
            Shape::Flow => Some(self.column(&Column::new(&node.inner), Some(&node.id), inside)),
            Shape::Parallel => Some(self.branches(&node.inner, inside)),
            _ => None,
        };
        let height = STEP_HEIGHT + inner.as_ref().map_or(0, |(height, _)| height + 4 + PADDING);
        let (count, last) = (self.visits(&node.id).count(), self.visits(&node.id).last());
        let (tone, word) =
            last.map_or((Tone::Plain, String::new()), |stay| timeline::result(self.run, stay));
        let word = if count > 1 { format!("{word} ×{count}") } else { word };
        let room = inside.saturating_sub(word.len() * SMALL_CHAR_WIDTH) / NAME_CHAR_WIDTH;
        let face = html! {
            title { (Text(&node.id)) ": " (Text(&node.detail)) }
            rect width=(width) height=(height) rx="7" {}
            text.name x=(PADDING) y="20" { (Text(text::headline(node.id.name(), room))) }
            text.word x=(width - PADDING) y="20" text-anchor="end" { (word) }
            text.detail x=(PADDING) y="36" {
                (Text(text::headline(&node.detail, inside / SMALL_CHAR_WIDTH)))
            }
        };
        let drawing = html! {
            @match last {
                Some(stay) => a.node.visited.holder[inner.is_some()].(tone) href=(self.links.visit(stay.place)) { (face) },
                None => g.node { (face) },
            }
            @if let Some((_, inner)) = inner {
                g transform=(format!("translate({PADDING} {})", STEP_HEIGHT + 4)) { (inner) }
            }
        };
        (height, drawing)
    }

    /// All hang from one bar, since none comes before another.
    fn branches(&self, nodes: &[Node], width: usize) -> (usize, Markup) {
        let pitch = STEP_HEIGHT + 8;
        let drawing = html! {
            @for (row, node) in nodes.iter().enumerate() {
                g.route.taken[self.visits(&node.id).next().is_some()] {
                    path.stroke d=(format!("M4 -4V{}q0 6 6 6H{STEM}", row * pitch + STEP_HEIGHT / 2 - 6)) {}
                }
                g transform=(format!("translate({STEM} {})", row * pitch)) { (self.step(node, width - STEM).1) }
            }
        };
        ((nodes.len() * pitch).saturating_sub(8), drawing)
    }

    fn visits(&self, step: &StepId) -> impl Iterator<Item = &Stay<'_>> {
        self.stays.iter().filter(move |stay| stay.place.step == *step)
    }
}

/// From the stem at `y` out to `lane`, along it to `arrival`, and back as far as `end`.
fn detour(y: usize, lane: usize, arrival: usize, end: usize) -> String {
    let (turn, stop) = if arrival > y { (6, arrival - 6) } else { (-6, arrival + 6) };
    format!("V{}q0 6 6 6H{}q6 0 6 {turn}V{stop}q0 {turn} -6 {turn}H{end}", y - 6, lane - 6)
}

#[cfg(test)]
mod tests {
    use tackroom_flow::Exit;

    use super::*;

    #[test]
    fn routes_share_a_lane_only_if_they_have_one_target_or_never_run_side_by_side() {
        let node = |(id, targets): (&str, &[&str])| Node {
            id: StepId::new(id),
            shape: Shape::Agent,
            detail: String::new(),
            command: None,
            exits: targets.iter().map(|to| Exit { when: None, to: (*to).to_owned() }).collect(),
            inner: Vec::new(),
        };
        let steps: [(_, &[_]); 4] = [
            ("a", &["b", "done"]),
            ("b", &["a", "c", "done"]),
            ("c", &["d"]),
            ("d", &["d", "blocked"]),
        ];
        assert_eq!(Column::new(&steps.map(node)).lanes, [Some(1), None, None, Some(1), Some(2)]);
    }
}
