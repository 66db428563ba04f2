//! A report as Markdown. It has lists and no tables, so that it also reads well as it is, in a chat or on a phone.

use forge_model::format::{or_unknown, printable};
use forge_model::report::{ClosedTask, Project, StalledTask, WorkReport};
use forge_model::run::{ReportLine, RunReport};
use forge_model::task::Ending;

pub fn markdown(report: &WorkReport) -> String {
    let mut blocks =
        vec!["# FORGE report".to_owned(), format!("{}: {}.", text(&report.period), text(&report.summary()))];
    blocks.extend(report.projects.iter().filter(|project| !project.is_quiet()).flat_map(project));
    blocks.join("\n\n") + "\n"
}

pub fn run_markdown(report: &RunReport) -> String {
    let line = |line: &ReportLine| {
        let cost =
            line.run.as_ref().map(|_| format!(" ({})", text(&line.totals.cost_or_unknown()))).unwrap_or_default();
        format!("- **{}** {}{cost}\n  - {}", text(line.task.as_str()), text(&line.title), text(&line.note))
    };
    let mut blocks = vec![format!("# {}", text(&report.title)), format!("{}.", text(&report.summary()))];
    blocks.extend(report.pause.iter().map(|pause| format!("{}.", text(pause))));
    for (title, lines) in report.sections() {
        blocks.extend([format!("## {title}"), lines.iter().map(line).collect::<Vec<_>>().join("\n")]);
    }
    blocks.join("\n\n") + "\n"
}

fn project(project: &Project) -> Vec<String> {
    let mut blocks = vec![format!("## {}", text(project.name.as_str())), format!("{}.", text(&project.summary()))];
    let lists: [(&str, Vec<String>); 3] = [
        ("Unmerged", project.unmerged.iter().map(|item| format!("- {}", text(&item.title))).collect()),
        ("Stalled", project.stalled.iter().map(stalled).collect()),
        ("Closed", project.closed.iter().map(closed).collect()),
    ];
    for (title, lines) in lists.into_iter().filter(|(_, lines)| !lines.is_empty()) {
        blocks.extend([format!("### {title}"), lines.join("\n")]);
    }
    blocks
}

fn closed(task: &ClosedTask) -> String {
    let outcome = if task.outcome == Ending::Dropped { "dropped, " } else { "" };
    let cost = text(&or_unknown(task.totals.map(|totals| totals.cost_text())));
    let notes: String = task.notes().iter().map(|note| format!("\n  - {}", text(note))).collect();
    format!("- **{}** {} ({outcome}{cost}){notes}", text(task.id.as_str()), text(&task.title))
}

fn stalled(task: &StalledTask) -> String {
    format!("- **{}** {}\n  - {}", text(task.id.as_str()), text(&task.title), text(&task.reason))
}

/// On one line, with nothing that Markdown, or Slack, would take for markup.
fn text(words: &str) -> String {
    let words = printable(words);
    let words = words.trim();
    // As in `1. Step`.
    let end_of_a_number = words.find(|c: char| !c.is_ascii_digit()).filter(|&end| end > 0);
    let mut escaped = String::new();
    for (place, c) in words.char_indices() {
        let starts_a_list = (place == 0 && "-+".contains(c)) || (Some(place) == end_of_a_number && ".)".contains(c));
        match c {
            '&' => escaped += "&amp;",
            '<' => escaped += "&lt;",
            '>' => escaped += "&gt;",
            _ if starts_a_list || "\\`*_[]#~".contains(c) => escaped.extend(['\\', c]),
            _ => escaped.push(c),
        }
    }
    escaped
}

#[cfg(test)]
mod tests {
    use pulldown_cmark::{Event, Options, Parser, TextMergeStream};

    use super::*;

    #[test]
    fn a_title_comes_out_of_a_markdown_parser_as_it_went_in() {
        let titles =
            ["![x](http://a/b.png) <!channel> &lt; `a` *b* __c__ ~~d~~ \\", "# One", "- two", "12. Three", "> 4"];
        for title in titles {
            let list = format!("- {}", text(title));
            let events: Vec<_> = TextMergeStream::new(Parser::new_ext(&list, Options::ENABLE_STRIKETHROUGH)).collect();
            assert_eq!((events.len(), &events[2]), (5, &Event::Text(title.into())), "{list}");
        }
        assert_eq!(text("a\n\n# b\u{1b}"), "a  \\# b");
    }
}
