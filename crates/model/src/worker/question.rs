//! Tells from an agent's last message whether it has asked something.

/// What agents write in place of a question. In lower case.
const REQUESTS: [&str; 18] = [
    "need your",
    "need you to",
    "need an answer",
    "need a decision",
    "waiting for your",
    "waiting on your",
    "awaiting your",
    "await your",
    "please confirm",
    "please choose",
    "please clarify",
    "please provide",
    "please tell me",
    "tell me which",
    "let me know which",
    "let me know how you",
    "let me know whether",
    "your call",
];
/// A sentence with one of these is only polite.
const COURTESIES: [&str; 7] =
    ["anything else", "if you need", "can i help", "can i do for you", "like to work on", "don't need", "no need"];
/// A question that is followed by more prose than this has been left behind.
const LAST_PARAGRAPHS: usize = 2;

/// Only its end counts: the last paragraphs, with the lists and headings among them, and without code or quotations.
pub fn asks_something(message: &str) -> bool {
    let message = message.replace('\r', "").replace('’', "'").to_lowercase();
    let prose: String = message.split("```").step_by(2).collect();
    let mut paragraphs_left = LAST_PARAGRAPHS;
    for block in prose.rsplit("\n\n").map(str::trim).filter(|block| !block.is_empty()) {
        if block.lines().any(line_asks) {
            return true;
        }
        paragraphs_left -= usize::from(!is_a_list_or_a_heading(block));
        if paragraphs_left == 0 {
            break;
        }
    }
    false
}

fn is_a_list_or_a_heading(block: &str) -> bool {
    let after_a_number = block.trim_start_matches(|c: char| c.is_ascii_digit());
    block.starts_with(['-', '*', '•', '|', '#']) || after_a_number.starts_with(['.', ')'])
}

fn line_asks(line: &str) -> bool {
    if line.trim_start().starts_with(['>', '#', '|']) {
        return false;
    }
    let words: String = line.split(['`', '"', '“', '”']).step_by(2).collect();
    let words = words.replace(['*', '_', ')'], "") + " ";
    // A mark inside a word, as in an address, ends no sentence.
    let words = words.replace("? ", "?\n").replace('？', "?\n").replace(". ", ".\n").replace("! ", "!\n");
    let has_any = |sentence: &str, phrases: &[&str]| phrases.iter().any(|phrase| sentence.contains(phrase));
    let is_a_question =
        |sentence: &str| sentence.strip_suffix('?').is_some_and(|rest| rest.contains(char::is_alphabetic));
    words
        .lines()
        .any(|sentence| (is_a_question(sentence) || has_any(sentence, &REQUESTS)) && !has_any(sentence, &COURTESIES))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_question_or_a_request_near_the_end_asks() {
        let messages = [
            "I need your answer before I go on.",
            "Both work. **Should I round each line, or the total?**",
            "Should I use `i64`? It costs nothing. Until then I will wait.",
            "Which do you prefer?\r\n\r\n1. SQLite\r\n\r\n2. Postgres\r\n\r\nI would take the first.",
            "Shall I run this?\n\n```sh\nrm -r build\n\nmake\n\nmake test\n```",
            "Two questions:\n- Is the key in `.env`?\n- The port.",
            "Done. Let me know which of them to keep.",
            "要继续吗？",
        ];
        for message in messages {
            assert!(asks_something(message), "{message}");
        }
    }

    #[test]
    fn a_report_a_courtesy_and_a_quoted_question_do_not() {
        let messages = [
            "Done.",
            "The tests pass. Is there anything else?",
            "Closed it. Let me know if you need your old settings back.",
            "I replaced `unwrap()` with `?` and used `a?.b`. See https://example.com/?q=1 for why.",
            "The dialog now says \"Delete this order?\" first.",
            "## What changed?\n\nThe totals round once.",
            "Why did it fail?\n\nThe sum was rounded twice.\n\nI have fixed that.",
            "It prints:\n\n```\nContinue?\n```",
            "> Can it round?\n\nYes.",
        ];
        for message in messages {
            assert!(!asks_something(message), "{message}");
        }
    }
}
