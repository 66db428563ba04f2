//! Takes apart the shell commands that agents run.

/// What can come before a program in a command.
const PREFIXES: [&str; 11] = ["env", "command", "exec", "time", "timeout", "nice", "if", "then", "else", "do", "{"];

/// One program with its arguments.
pub(super) struct SimpleCommand {
    text: String,
    /// Its here-document.
    pub document: String,
}

impl SimpleCommand {
    /// From its program on.
    pub fn words(&self) -> Vec<String> {
        let is_prefix = |word: &String| {
            PREFIXES.contains(&word.as_str()) || word.contains('=') || word.starts_with(char::is_numeric)
        };
        shlex::split(&self.text).into_iter().flatten().skip_while(is_prefix).collect()
    }
}

/// Splits at each `;`, `&`, `|`, bracket and line end outside quotes.
/// A substitution is a command of its own, and leaves a `$` in the one around it.
pub(super) fn simple_commands(script: &str) -> Vec<SimpleCommand> {
    let mut commands = Vec::new();
    let mut current = String::new();
    let mut quote = None;
    let mut document_end = None::<&str>;
    // Each with the place of the command that it is for.
    let mut documents: Vec<(usize, String)> = Vec::new();
    // For each open bracket or backtick, the command that it interrupts.
    let mut around: Vec<(char, String)> = Vec::new();
    for line in script.lines() {
        if let Some(end) = document_end {
            document_end = (line.trim() != end).then_some(end);
            if let Some((_, text)) = documents.last_mut().filter(|_| document_end.is_some()) {
                text.extend([line, "\n"]);
            }
            continue;
        }
        let mut characters = line.char_indices();
        let mut goes_on = false;
        while let Some((at, c)) = characters.next() {
            match (c, quote) {
                ('\\', None | Some('"')) => match characters.next() {
                    Some((_, escaped)) => current.extend([c, escaped]),
                    None => goes_on = true,
                },
                ('\'' | '"', _) if quote.is_none_or(|open| open == c) => {
                    quote = quote.xor(Some(c));
                    current.push(c);
                }
                ('#', None) if current.is_empty() || current.ends_with(' ') => break,
                (')' | '`', None) if around.last().is_some_and(|(end, _)| *end == c) => {
                    let outer = around.pop().map(|(_, outer)| outer).unwrap_or_default();
                    commands.push(std::mem::replace(&mut current, outer));
                }
                ('`', None) => around.push(('`', std::mem::take(&mut current) + "$")),
                ('(', None) if current.ends_with('$') => around.push((')', std::mem::take(&mut current))),
                ('(', None) => {
                    commands.push(std::mem::take(&mut current));
                    around.push((')', String::new()));
                }
                (';' | '&' | '|' | ')', None) => commands.push(std::mem::take(&mut current)),
                ('<', None | Some('"')) if line[at..].starts_with("<<") && !line[..at].ends_with('<') => {
                    let word = line[at + 2..].trim_start_matches(['-', ' ', '\'', '"', '\\']);
                    document_end =
                        word.split(|c: char| !c.is_alphanumeric() && c != '_').next().filter(|end| !end.is_empty());
                    documents.push((commands.len(), String::new()));
                }
                _ => current.push(c),
            }
        }
        if quote.is_none() && !goes_on {
            commands.push(std::mem::take(&mut current));
        }
    }
    let with_document = |(place, text)| {
        let document = documents.iter().filter(|(own, _)| *own == place).map(|(_, text)| text.as_str()).collect();
        SimpleCommand { text, document }
    };
    commands.into_iter().enumerate().map(with_document).collect()
}
