//! The buttons that have a key.

/// By label. Those that act on something take a capital, which is not pressed by accident.
pub const BUTTON_KEYS: [(char, &str); 17] = [
    ('n', "New task"),
    ('s', "Start workers"),
    ('e', "Edit"),
    ('R', "Run"),
    ('A', "Assign"),
    ('C', "Close"),
    ('E', "Release"),
    ('Y', "Priority"),
    ('L', "Label"),
    ('D', "Defer"),
    ('B', "Bring back"),
    ('O', "Reopen"),
    ('M', "Message"),
    ('I', "Interrupt"),
    ('P', "Pause"),
    ('U', "Resume"),
    ('S', "Stop…"),
];

/// As `aria-keyshortcuts` spells it.
pub fn shortcut(key: char) -> String {
    if key.is_ascii_uppercase() { format!("Shift+{key}") } else { key.into() }
}
