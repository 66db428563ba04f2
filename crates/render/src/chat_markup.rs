//! Text and reports in the markup of Slack and of Discord, neither of which reads Markdown as it is.

use pulldown_cmark::{Event, Parser, Tag, TagEnd};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Markup {
    Slack,
    Discord,
}

impl Markup {
    /// Plain text, in which no name can call a whole channel or make a link.
    pub fn escape(self, text: &str) -> String {
        let for_discord = |c: char| "\\*_~`|<>[]#".contains(c).then_some('\\').into_iter().chain([c]);
        match self {
            Self::Slack => text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;"),
            Self::Discord => text.chars().flat_map(for_discord).collect(),
        }
    }

    fn bold_mark(self) -> &'static str {
        if self == Self::Slack { "*" } else { "**" }
    }

    pub fn bold(self, text: &str) -> String {
        format!("{mark}{}{mark}", self.escape(text), mark = self.bold_mark())
    }

    /// For the headings, paragraphs and lists that a report has.
    pub fn convert(self, markdown: &str) -> String {
        let mut text = String::new();
        let mut depth = 0_usize;
        for event in Parser::new(markdown) {
            match event {
                Event::Start(Tag::Heading { .. }) => text += &format!("\n\n{}", self.bold_mark()),
                Event::Start(Tag::Strong) | Event::End(TagEnd::Strong | TagEnd::Heading(_)) => text += self.bold_mark(),
                Event::Start(Tag::Paragraph) | Event::SoftBreak => text.push('\n'),
                Event::Start(Tag::List(_)) => depth += 1,
                Event::End(TagEnd::List(_)) => depth -= 1,
                Event::Start(Tag::Item) => text += &format!("\n{}• ", "    ".repeat(depth - 1)),
                Event::Text(words) => text += &self.escape(&words),
                _ => {}
            }
        }
        text.trim().into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_report_keeps_its_shape_and_its_words_stay_words() {
        let markdown = "# Report\n\nAll well.\n\n- **t-1** Fix &lt;!channel&gt; a\\_b\n  - Done\n";
        assert_eq!(
            Markup::Slack.convert(markdown),
            "*Report*\nAll well.\n• *t-1* Fix &lt;!channel&gt; a_b\n    • Done"
        );
        assert_eq!(
            Markup::Discord.convert(markdown),
            "**Report**\nAll well.\n• **t-1** Fix \\<!channel\\> a\\_b\n    • Done"
        );
    }
}
