//! Tells from an agent's last message whether it has asked something.

/// What agents write in place of a question, as whole words in lower case.
const REQUESTS: &[&str] = &[
    "i need your",
    "i'll need your",
    "i need you to",
    "need an answer",
    "need a decision",
    "waiting for your",
    "waiting on your",
    "awaiting your",
    "await your",
    "your call",
    "tell me which",
    "tell me when",
    "let me know which",
    "let me know how you",
    "let me know whether",
    "let me know when",
    "like me to proceed",
    "want me to proceed",
    "cannot continue without",
    "can't continue without",
    "cannot proceed without",
    "can't proceed without",
];
/// These ask only at the start of a sentence. Elsewhere they are more often a program's words.
const OPENINGS: &[&str] =
    &["please confirm", "please choose", "please clarify", "please provide", "please tell me", "please run", "reply"];
/// A question that is one of these, or a few words longer, is only polite.
const COURTESIES: &[&str] = &[
    "anything else",
    "is there anything else you",
    "is there anything else i",
    "is there anything else",
    "do you need anything else",
    "would you like anything else",
    "how can i help",
    "what can i help",
    "what can i do for you",
    "what would you like to work on",
];
const MOST_WORDS_AFTER_A_COURTESY: usize = 6;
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
    let words = without_quotes(&line.replace(['“', '”'], "\""), '"');
    let words = without_quotes(&words, '`').replace(['*', '_', ')'], "") + " ";
    // As in a list of checks.
    let words = words.replace("? yes", ": yes").replace("? no ", ": no ").replace("? no.", ": no.");
    // A mark inside a word, as in an address, ends no sentence.
    words.replace("? ", "?\n").replace('？', "?\n").replace(". ", ".\n").replace("! ", "!\n").lines().any(sentence_asks)
}

/// A mark that has no partner quotes nothing.
fn without_quotes(line: &str, mark: char) -> String {
    if line.matches(mark).count() % 2 == 1 {
        return line.into();
    }
    line.split(mark).step_by(2).collect()
}

fn sentence_asks(sentence: &str) -> bool {
    let words: Vec<&str> =
        sentence.split(|c: char| !c.is_alphanumeric() && c != '\'').filter(|word| !word.is_empty()).collect();
    let spaced = format!(" {} ", words.join(" "));
    let words_after = |start: &&str| Some(spaced.strip_prefix(&format!(" {start} "))?.split_whitespace().count());
    if sentence.ends_with('?') && spaced.contains(char::is_alphabetic) {
        return !COURTESIES.iter().filter_map(words_after).any(|count| count <= MOST_WORDS_AFTER_A_COURTESY);
    }
    REQUESTS.iter().any(|phrase| spaced.contains(&format!(" {phrase} ")))
        || OPENINGS.iter().any(|start| words_after(start).is_some())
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
            "Should I drop the columns we don't need?",
            "Should I delete the old table, or is there anything else that reads it?",
            "Let me know if you would like me to proceed with the migration.",
            "Reply \"go\" and I will start.",
            "I cannot continue without the password. Please run `gcloud auth login`.",
            "The panel is 27\" wide. Should I use the wide layout?",
        ];
        for message in messages {
            assert!(asks_something(message), "{message}");
        }
    }

    #[test]
    fn a_report_a_courtesy_and_a_quoted_question_do_not() {
        let messages = [
            "Done.",
            "I updated your callback handler.",
            "The form now shows: Please provide a valid email.",
            "- Tests pass? Yes\n- Warnings? No",
            "Is there anything else you'd like me to help with?",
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
