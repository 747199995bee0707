//! Addresses of our own pages, built so that no name or search can lead anywhere else.

use std::fmt::{self, Display};

use axum::response::{IntoResponse, Redirect, Response};
use maud::Render;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use tackroom_core::RunId;

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

/// As a response, it sends the browser there.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Address {
    path: String,
    query: String,
    fragment: String,
}

impl Address {
    pub(super) fn new(path: &'static str) -> Self {
        Self { path: path.to_owned(), ..Self::default() }
    }

    /// The page of a run or a trial.
    pub(super) fn run(run: &RunId) -> Self {
        Self::new("/runs").join(run)
    }

    /// One more segment of the path.
    pub(super) fn join(mut self, segment: impl Display) -> Self {
        self.path += &format!("/{}", encoded(segment));
        self
    }

    /// One more parameter, unless its value is empty.
    pub(super) fn with(mut self, name: &'static str, value: impl Display) -> Self {
        let (value, mark) = (encoded(value), if self.query.is_empty() { '?' } else { '&' });
        if !value.is_empty() {
            self.query += &format!("{mark}{name}={value}");
        }
        self
    }

    /// The element with this id.
    pub(super) fn at(self, id: impl Display) -> Self {
        Self { fragment: format!("#{}", encoded(id)), ..self }
    }
}

fn encoded(text: impl Display) -> String {
    utf8_percent_encode(&text.to_string(), RESERVED).to_string()
}

impl Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}{}", self.path, self.query, self.fragment)
    }
}

impl Render for Address {
    fn render_to(&self, buffer: &mut String) {
        self.to_string().render_to(buffer);
    }
}

impl IntoResponse for Address {
    fn into_response(self) -> Response {
        Redirect::to(&self.to_string()).into_response()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_stays_within_its_part_of_the_address() {
        let address = Address::new("/a").at("x y").with("q", "&b=#").with("none", "").join("/?é");
        assert_eq!(address.to_string(), "/a/%2F%3F%C3%A9?q=%26b%3D%23#x%20y");
    }
}
