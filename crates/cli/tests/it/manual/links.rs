//! The links between pages.

use std::path::Path;

use pulldown_cmark::{Event, Options, Parser, Tag};

use super::{Page, root};

impl Page {
    fn links(&self) -> Vec<String> {
        let targets =
            Parser::new_ext(&self.text, Options::ENABLE_TABLES).filter_map(|it| match it {
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    Some(dest_url)
                }
                _ => None,
            });
        targets.filter(|target| !target.contains("://")).map(|it| it.into_string()).collect()
    }

    /// Whether a heading has that address, as GitHub makes them.
    fn has_anchor(&self, anchor: &str) -> bool {
        let headings = self.text.lines().filter_map(|line| line.strip_prefix('#')?.split_once(' '));
        let address = |words: &str| {
            let kept = |letter: &char| letter.is_alphanumeric() || "-_".contains(*letter);
            words.to_lowercase().replace(' ', "-").chars().filter(kept).collect::<String>()
        };
        headings.into_iter().any(|(_, words)| address(words) == anchor)
    }

    fn can_follow(&self, link: &str) -> bool {
        let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
        let here = Path::new(&self.path);
        let path = if file.is_empty() { here.to_owned() } else { here.with_file_name(file) };
        root().join(&path).exists()
            && (anchor.is_empty() || Self::read(path.to_str().unwrap()).has_anchor(anchor))
    }
}

#[test]
fn every_link_leads_somewhere() {
    let mut broken = Vec::new();
    for page in Page::all() {
        let links = page.links().into_iter().filter(|link| !page.can_follow(link));
        broken.extend(links.map(|link| format!("{}: {link}", page.path)));
    }
    assert_eq!(broken, [""; 0]);
}

#[test]
fn the_readme_lists_every_page() {
    let pages = Page::all();
    let listed = pages[0].links();
    let unlisted =
        pages[1..].iter().map(|page| &*page.path).filter(|it| !listed.contains(&it.to_string()));
    assert_eq!(Vec::from_iter(unlisted), [""; 0]);
}
