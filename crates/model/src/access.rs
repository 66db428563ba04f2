//! Who is asking.

/// The guard attaches one to every request that it lets through.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Who {
    /// The holder of the token in `FORGE_HOME/token`.
    Owner,
}

impl Who {
    /// What their own things, such as their conversations, are kept under.
    pub fn person(self) -> String {
        "owner".into()
    }
}
