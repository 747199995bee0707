//! A share as people read it, in the terminal and on pages.

/// Only all is 100%, and only none is 0%.
pub fn percent(share: f64) -> String {
    match share * 100.0 {
        high if high > 99.0 && high < 100.0 => format!("{:.1}%", high.min(99.9)),
        low if low > 0.0 && low < 1.0 => format!("{:.1}%", low.max(0.1)),
        other => format!("{other:.0}%"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_failure_in_ten_thousand_is_not_rounded_away() {
        let shown = [1.0, 0.9999, 0.995, 0.666, 0.0001, 0.0].map(percent);
        assert_eq!(shown, ["100%", "99.9%", "99.5%", "67%", "0.1%", "0%"]);
    }
}
