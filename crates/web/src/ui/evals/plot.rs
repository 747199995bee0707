//! One figure of each eval, as an SVG plot.
//!
//! Places across are percentages and places down are pixels, so it fits any width with no script.

use maud::{Markup, html};
use tackroom_eval::ledger::{Entry, Point};

use super::figures::{across, commit};
use crate::ui::{Address, Text};

/// How many commits fit beneath a plot at each of the widths that the style sheet tells apart.
const ROOM: [f64; 3] = [14.0, 7.0, 4.0];

pub(super) struct Plot<'a> {
    pub(super) title: &'a str,
    pub(super) points: &'a [Point<'a>],
    /// One for each point, unless its figure is unknown.
    pub(super) marks: Vec<Option<Mark>>,
    /// The one in colour.
    pub(super) series: usize,
    pub(super) label: fn(f64) -> String,
    pub(super) address: &'a dyn Fn(&Entry) -> Address,
}

pub(super) struct Mark {
    pub(super) value: f64,
    pub(super) reach: Option<[f64; 2]>,
    pub(super) words: String,
}

impl Plot<'_> {
    /// Its scale goes from 0 to `top`, or else to a round number above its figures.
    pub(super) fn render(&self, top: Option<f64>, height: f64) -> Markup {
        let highest = self.marks.iter().flatten().map(|mark| mark.value).fold(0.0, f64::max);
        let ticks = ticks(top.unwrap_or(highest));
        let top = ticks.last().copied().unwrap_or(1.0);
        let y = |value: f64| format!("{:.1}", height * (1.0 - value / top));
        let x = |index: usize| across((index as f64 + 0.5) / self.points.len() as f64);
        let latest = self.points.iter().zip(&self.marks).rfind(|(it, _)| it.series == self.series);
        let is_known = self.marks.iter().any(Option::is_some);
        html! {
            figure.card.padded.plot {
                figcaption.spread {
                    h3 { (self.title) }
                    @if let Some((_, Some(mark))) = latest { span.muted.small { "Latest: " (mark.words) } }
                }
                svg height=(height) role="group" aria-label=(self.title) {
                    (self.versions(height))
                    @for &tick in ticks.iter().filter(|&&tick| is_known || tick == 0.0) {
                        line.grid x2="100%" y1=(y(tick)) y2=(y(tick)) {}
                        @if is_known { text.tick x="-8" y=(y(tick)) dy="4" { ((self.label)(tick)) } }
                    }
                    @for (index, (point, mark)) in self.points.iter().zip(&self.marks).enumerate() {
                        @if let Some((mark, (earlier, before))) = mark.as_ref().zip(self.before(index)) {
                            line.join.other[point.series != self.series]
                                x1=(x(earlier)) y1=(y(before.value)) x2=(x(index)) y2=(y(mark.value)) {}
                        }
                    }
                    @for (index, (point, mark)) in self.points.iter().zip(&self.marks).enumerate() {
                        @let (x, heading) = (x(index), &point.entry.heading);
                        a.point.other[point.series != self.series].partial[!point.is_whole()]
                            href=((self.address)(point.entry)) tabindex="-1" {
                            title {
                                (mark.as_ref().map_or("Unknown", |mark| &mark.words)) "\n"
                                (Text(commit(&heading.harness))) " " (Text(&heading.subject))
                            }
                            @if let Some(mark) = mark {
                                @if let Some([low, high]) = mark.reach { line x1=(x) x2=(x) y1=(y(low)) y2=(y(high)) {} }
                                circle.target cx=(x) cy=(y(mark.value)) r="12" {}
                                circle.dot cx=(x) cy=(y(mark.value)) r="4" {}
                            } @else {
                                text x=(x) y=(y(0.0)) dy="-6" { "?" }
                            }
                        }
                    }
                }
            }
        }
    }

    /// The point before this one in its series. No line passes over an unknown figure.
    fn before(&self, index: usize) -> Option<(usize, &Mark)> {
        let series = self.points[index].series;
        let earlier = self.points[..index].iter().rposition(|point| point.series == series)?;
        Some((earlier, self.marks[earlier].as_ref()?))
    }

    /// A band for each version of the harness, with its commit beneath where there is room.
    fn versions(&self, height: f64) -> Markup {
        let runs = self
            .points
            .chunk_by(|a, b| a.entry.heading.harness.hash == b.entry.heading.harness.hash);
        let (mut start, mut last_named) = (0.0, [f64::MIN; 3]);
        let bands = runs.enumerate().map(|(index, run)| {
            let (heading, width) = (&run[0].entry.heading, run.len() as f64 / self.points.len() as f64);
            let (left, middle) = (start, start + width / 2.0);
            start += width;
            let [broad, middling, narrow] = std::array::from_fn(|size| {
                let fits = middle - last_named[size] >= 0.99 / ROOM[size];
                last_named[size] = if fits { middle } else { last_named[size] };
                fits
            });
            html! {
                @if index % 2 == 1 { rect.band x=(across(left)) width=(across(width)) height=(height) {} }
                text.version.broad[broad].middling[middling].narrow[narrow] x=(across(middle)) y=(height + 18.0) {
                    (Text(commit(&heading.harness))) @if heading.is_edited { "*" }
                }
            }
        });
        html! { @for band in bands { (band) } }
    }
}

/// Round numbers in equal steps, from 0 to the first that is `highest` or more.
fn ticks(highest: f64) -> Vec<f64> {
    let highest = if highest > 0.0 && highest.is_finite() { highest } else { 1.0 };
    let power = 10_f64.powf((highest / 4.0).log10().floor());
    let steps = [1.0, 2.0, 2.5, 5.0, 10.0].map(|step| step * power);
    let step = steps.into_iter().find(|step| step * 4.0 >= highest).unwrap_or(highest);
    (0..=(highest / step - 1e-9).ceil() as u32).map(|index| f64::from(index) * step).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_scale_starts_at_zero_and_ends_on_a_round_number() {
        assert_eq!(ticks(1.0), [0.0, 0.25, 0.5, 0.75, 1.0]);
        assert_eq!(ticks(130.0), [0.0, 50.0, 100.0, 150.0]);
        assert_eq!(ticks(7.0), [0.0, 2.0, 4.0, 6.0, 8.0]);
        assert_eq!(ticks(0.0), ticks(1.0));
    }
}
