//! Markdown from agents and strangers, made safe to put in a page.

use std::sync::LazyLock;

use ammonia::{Builder, UrlRelative, clean_text};
use forge_model::format::shorten;
use forge_model::views::SafeHtml;
use pulldown_cmark::{Event, HeadingLevel, Options, Parser, Tag, TagEnd, TextMergeStream};

/// In characters. Past it a text is cut, since the page fetches it again at every change.
const LENGTH_LIMIT: usize = 100_000;
/// Text that nests deeper is shown as it is written: the sanitiser's time grows with the square of the depth.
const DEPTH_LIMIT: usize = 32;
const SCHEMES: [&str; 3] = ["http", "https", "mailto"];

static SANITISER: LazyLock<Builder<'static>> = LazyLock::new(|| {
    let mut builder = Builder::default();
    builder.url_schemes(SCHEMES.into()).url_relative(UrlRelative::PassThrough);
    builder.rm_tags(["img"]).add_tag_attribute_values("a", "target", ["_blank"]);
    builder
});

pub fn render(text: &str) -> SafeHtml {
    render_with_links(text, &|_| None)
}

/// `page_of` gives the path that a word leads to, if it does. No other link stays on this server.
pub fn render_with_links(text: &str, page_of: &dyn Fn(&str) -> Option<String>) -> SafeHtml {
    let text = shorten(text, LENGTH_LIMIT);
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    let mut events: Vec<Event<'_>> = TextMergeStream::new(Parser::new_ext(&text, options).map(tame)).collect();
    if depth(&events) > DEPTH_LIMIT {
        let code = Tag::CodeBlock(pulldown_cmark::CodeBlockKind::Indented);
        events = vec![Event::Start(code), Event::Text(text.as_str().into()), Event::End(TagEnd::CodeBlock)];
    }
    let mut html = String::new();
    let mut is_in_a_link = false;
    let linked = |event| match event {
        Event::Start(Tag::Link { dest_url, .. }) => {
            is_in_a_link = true;
            let leaves = dest_url.split_once(':').is_some_and(|(scheme, _)| SCHEMES.contains(&scheme));
            Event::InlineHtml(if leaves {
                format!(r#"<a href="{}" target="_blank">"#, clean_text(&dest_url)).into()
            } else {
                "<a>".into()
            })
        }
        Event::End(TagEnd::Link) => {
            is_in_a_link = false;
            event
        }
        Event::Text(text) if !is_in_a_link => Event::InlineHtml(with_links(&text, page_of).into()),
        Event::Code(text) if !is_in_a_link => {
            Event::InlineHtml(format!("<code>{}</code>", with_links(&text, page_of)).into())
        }
        other => other,
    };
    pulldown_cmark::html::push_html(&mut html, events.into_iter().map(linked));
    SafeHtml(SANITISER.clean(&html).to_string())
}

fn with_links(text: &str, page_of: &dyn Fn(&str) -> Option<String>) -> String {
    let is_a_gap = |c: char| !c.is_alphanumeric() && !"-_.".contains(c);
    let piece = |piece: &str| {
        let (word, rest) = piece.split_at(piece.trim_end_matches(|c| is_a_gap(c) || c == '.').len());
        match page_of(word) {
            Some(path) => format!(r#"<a href="{}">{}</a>{}"#, clean_text(&path), clean_text(word), clean_text(rest)),
            None => clean_text(piece),
        }
    };
    text.split_inclusive(is_a_gap).map(piece).collect()
}

fn tame(event: Event<'_>) -> Event<'_> {
    // Below the page's own headings.
    let lowered = |level: HeadingLevel| HeadingLevel::try_from(level as usize + 3).unwrap_or(HeadingLevel::H6);
    match event {
        // `Vec<T>` in a description is a type, and `<img onerror>` is a bug report.
        Event::Html(html) | Event::InlineHtml(html) => Event::Text(html),
        Event::Start(Tag::HtmlBlock) => Event::Start(Tag::Paragraph),
        Event::End(TagEnd::HtmlBlock) => Event::End(TagEnd::Paragraph),
        // Loading an image would tell its host who is looking.
        Event::Start(Tag::Image { link_type, dest_url, title, id }) => {
            Event::Start(Tag::Link { link_type, dest_url, title, id })
        }
        Event::End(TagEnd::Image) => Event::End(TagEnd::Link),
        Event::Start(Tag::Heading { level, id, classes, attrs }) => {
            Event::Start(Tag::Heading { level: lowered(level), id, classes, attrs })
        }
        Event::End(TagEnd::Heading(level)) => Event::End(TagEnd::Heading(lowered(level))),
        // Most descriptions are plain text whose line ends mean something.
        Event::SoftBreak => Event::HardBreak,
        Event::TaskListMarker(is_done) => Event::Text(if is_done { "☑ " } else { "☐ " }.into()),
        other => other,
    }
}

fn depth(events: &[Event<'_>]) -> usize {
    let step = |depth: &mut usize, event: &Event<'_>| {
        *depth = *depth + usize::from(matches!(event, Event::Start(_))) - usize::from(matches!(event, Event::End(_)));
        Some(*depth)
    };
    events.iter().scan(0, step).max().unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(markdown: &str, html: &str) {
        assert_eq!(render(markdown).0.replace('\n', ""), html);
    }

    #[test]
    fn markdown_is_rendered() {
        check("# Plan\n- [x] *one*\n- `two`", "<h4>Plan</h4><ul><li>☑ <em>one</em></li><li><code>two</code></li></ul>");
    }

    #[test]
    fn markup_stays_text() {
        check("a Vec<T>", "<p>a Vec&lt;T&gt;</p>");
        check("<img src=x onerror=alert(1)>", "<p>&lt;img src=x onerror=alert(1)&gt;</p>");
    }

    #[test]
    fn nothing_is_loaded_and_links_lead_only_to_the_web() {
        let link = r#"<p><a href="https://example.com/a.png" target="_blank" rel="noopener noreferrer">chart</a></p>"#;
        check("![chart](https://example.com/a.png)", link);
        for target in ["javascript:alert(1)", "/sign-out", "//example.com", "data:text/html,x"] {
            assert!(!render(&format!("[x]({target})")).0.contains("href"), "{target}");
        }
    }

    #[test]
    fn a_known_word_becomes_a_link_unless_it_is_in_one() {
        let html = render_with_links("Do bd-1. `bd-1` bd-12 [bd-1](/sign-out)", &|word| {
            (word == "bd-1").then(|| "/t?a&b".into())
        });
        let link = r#"<a href="/t?a&amp;b" rel="noopener noreferrer">bd-1</a>"#;
        assert_eq!(
            html.0,
            format!("<p>Do {link}. <code>{link}</code> bd-12 <a rel=\"noopener noreferrer\">bd-1</a></p>\n")
        );
    }

    #[test]
    fn deep_nesting_is_shown_as_written() {
        assert!(render(&">".repeat(50_000)).0.starts_with("<pre><code>&gt;&gt;"));
    }
}
