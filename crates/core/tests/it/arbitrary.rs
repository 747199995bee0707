//! What holds for any input, tried on seeded random ones.

use fastrand::Rng;
use serde_json::{Value, json};
use tackroom_core::{Diagnostic, Expr, Globs, Source, Spanned, Template, yaml};

use crate::{eval, read, render, scope, text};

const ROUNDS: usize = 1000;

/// What YAML, Jinja or a careless count of bytes might take for something else.
const PIECES: [&str; 34] = [
    "a", "no", "null", "1e3", "0x1", "é", "e\u{301}", "😀", "中", " ", "\t", "\n", "\r", "\0",
    "\u{7f}", "\u{85}", "\u{a0}", "\u{2028}", "\u{feff}", "\u{ffff}", "\"", "'", "\\", "/", ": ",
    " #", "- ", "<<", "*a", "&a", "!", "{{", "[", "---",
];

fn pick<'a>(random: &mut Rng, from: &[&'a str]) -> &'a str {
    from[random.usize(..from.len())]
}

fn soup(random: &mut Rng, from: &[&str], most: usize) -> String {
    (0..random.usize(..=most)).map(|_| pick(random, from)).collect()
}

fn any_json(random: &mut Rng, depth: u8) -> Value {
    let count = random.usize(..4);
    match random.u8(..if depth == 0 { 5 } else { 7 }) {
        0 => Value::Null,
        1 => random.bool().into(),
        2 => (random.i64(..) >> random.u8(..64)).into(),
        3 => (f64::from(random.i32(..)) / 64.0).into(),
        4 => soup(random, &PIECES, 4).into(),
        5 => (0..count).map(|_| any_json(random, depth - 1)).collect(),
        _ => (0..count).map(|_| (soup(random, &PIECES, 2), any_json(random, depth - 1))).collect(),
    }
}

/// As Python writes JSON: all but ASCII is escaped, in UTF-16.
fn escaped(json: &str) -> String {
    let escape = |unit: u16| match u8::try_from(unit) {
        Ok(byte) if byte < 0x7f => char::from(byte).to_string(),
        _ => format!("\\u{unit:04x}"),
    };
    json.encode_utf16().map(escape).collect()
}

fn saved_somehow(random: &mut Rng, clean: &str) -> String {
    let [start, end] = [["", "\u{feff}", "\n"], ["", "\n", "\n \n\n"]].map(|it| pick(random, &it));
    format!("{start}{clean}{end}").replace('\n', pick(random, &["\n", "\r\n", "\r"]))
}

#[test]
fn any_json_reads_as_itself_however_it_was_written_and_saved() {
    let mut random = Rng::with_seed(1);
    for _ in 0..ROUNDS {
        let value = json!({ "value": any_json(&mut random, 3) });
        // YAML refuses these two where they stand unescaped, and names them.
        let [compact, pretty] = [value.to_string(), format!("{value:#}")]
            .map(|json| json.replace('\u{7f}', "\\u007f").replace('\u{ffff}', "\\uffff"));
        let tabbed = escaped(&pretty).replace("\n  ", "\n\t");
        for clean in [escaped(&compact), compact, pretty, tabbed] {
            let saved = saved_somehow(&mut random, &clean);
            assert_eq!(read(&saved).map_err(|it| it.to_string()), Ok(value.clone()), "{saved:?}");
        }
    }
}

#[test]
fn a_values_place_is_where_it_was_written() {
    let mut random = Rng::with_seed(2);
    for _ in 0..ROUNDS {
        let (mut lines, mut places) = (Vec::new(), Vec::new());
        for number in 0..random.usize(1..5) {
            lines
                .extend((0..random.u8(..3)).map(|_| pick(&mut random, &["", "# 😀 é"]).to_owned()));
            let gap = random.usize(1..4);
            lines.push(format!("-{}é{number}中", " ".repeat(gap)));
            places.push((format!("é{number}中"), (lines.len(), gap + 2)));
        }
        let saved = format!("\u{feff}{}", lines.join(pick(&mut random, &["\n", "\r\n"])));
        let read: Vec<Spanned<String>> = yaml::parse(&Source::new("f", &saved)).unwrap();
        let found = read.iter().map(|it| (it.span.text().to_owned(), it.span.position()));
        assert_eq!(found.collect::<Vec<_>>(), places, "{saved:?}");
    }
}

/// Some of the texts must be accepted and some refused, or they would show little.
fn assert_sound<T>(seed: u64, words: &[&str], read: impl Fn(&str) -> Result<T, Diagnostic>) {
    let (mut random, mut accepted) = (Rng::with_seed(seed), 0);
    for _ in 0..ROUNDS {
        let source = soup(&mut random, words, 6);
        match read(&source) {
            Ok(_) => accepted += 1,
            Err(error) => {
                assert!(error.span.is_some(), "{source:?}: {error}");
                assert!(error.render(false).starts_with("error: "), "{source:?}");
            }
        }
    }
    assert!((20..ROUNDS - 20).contains(&accepted), "{accepted} were accepted");
}

#[test]
fn any_text_is_read_or_refused_with_a_place() {
    assert_sound(3, &PIECES, read);
    assert_sound(4, &["a", ".n", ".list", "1", "'é'", "+", "-", "[0]", "(", ")", "é", "\n"], eval);
    assert_sound(
        5,
        &["{{ a", "}}", ".n", "[1:]", "|é", "{% if a %}", "{% endif %}", "😀\n"],
        render,
    );
    assert_sound(6, &["a", "*", "/", "{", "}", ",", "[", "]", "!", "é", "\\", "."], |glob| {
        Globs::parse(&[text(glob)])
    });
}

/// A run works out only the values that are named, so none that is read may be overlooked.
#[test]
fn an_expression_or_a_template_reads_only_what_it_names() {
    let of_cel = ["a.text", "string(a['n'])", "a.list.map(x, x + a.text).join('')", "[a.text][0]"];
    let of_jinja = [
        "{{ a.n }}",
        "{{ a.text[:1] }}",
        "{{ a['list'] }}",
        "{{ a . list.0 }}",
        "{% filter replace('x', a.text) %}x{% endfilter %}",
        "{% with a = a %}{{ a.n }}{% endwith %}",
    ];
    let narrowed = |paths: &[Vec<String>]| {
        let (mut scope, named) = (scope(), paths.iter().filter(|path| path[0] == "a"));
        let is_named =
            |field: &String| named.clone().any(|it| it.get(1).is_none_or(|it| it == field));
        scope["a"].as_object_mut().unwrap().retain(|field, _| is_named(field));
        scope
    };
    let mut random = Rng::with_seed(7);
    for _ in 0..100 {
        let source = [(); 2].map(|()| pick(&mut random, &of_cel)).join(" + ");
        let expr = Expr::parse(&text(&source)).unwrap();
        assert_eq!(expr.eval(&narrowed(&expr.references())).unwrap(), eval(&source).unwrap());
        let source = soup(&mut random, &of_jinja, 2);
        let template = Template::parse(&text(&source)).unwrap();
        assert_eq!(
            template.render(&narrowed(template.mentions())).unwrap(),
            render(&source).unwrap()
        );
    }
    let template = Template::parse(&text("a.n {{ a.text[:1] }}")).unwrap();
    assert_eq!(template.mentions(), [["a", "text"]]);
}

#[test]
fn a_glob_matches_what_a_walk_through_its_folders_would() {
    /// A match of any folder on the way covers the file.
    fn matches(glob: &[&str], path: &[&str]) -> bool {
        match (glob, path) {
            ([], _) => true,
            (_, []) => false,
            (["**", rest @ ..], _) => {
                (0..path.len()).any(|skipped| matches(rest, &path[skipped..]))
            }
            ([part, glob @ ..], [name, path @ ..]) => {
                part.strip_prefix('*').map_or(part == name, |end| name.ends_with(end))
                    && matches(glob, path)
            }
        }
    }
    let (mut random, mut hits) = (Rng::with_seed(8), 0);
    for _ in 0..ROUNDS {
        let mut some = |from: &[&'static str]| -> Vec<_> {
            (0..random.usize(1..4)).map(|_| pick(&mut random, from)).collect()
        };
        let (glob, path) = (some(&["a", "é b", "*", "*.py", "**"]), some(&["a", "é b", ".c.py"]));
        let found = Globs::new([glob.join("/")]).unwrap().matches(path.join("/"));
        assert_eq!(found, matches(&glob, &path), "{glob:?} on {path:?}");
        hits += usize::from(found);
    }
    assert!((100..ROUNDS - 100).contains(&hits), "{hits} matched");
}
