//! What a call uses, and what else decides its price.

use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

/// Token counts. Input excludes the cache, and output includes reasoning.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tokens {
    pub input: u64,
    pub output: u64,
    pub cache_write_5m: u64,
    pub cache_write_1h: u64,
    pub cache_read: u64,
}

impl Tokens {
    pub fn cache_write(&self) -> u64 {
        self.cache_write_5m + self.cache_write_1h
    }

    /// Everything that was sent, which is what long-context prices go by.
    pub fn prompt(&self) -> u64 {
        self.input + self.cache_write() + self.cache_read
    }

    pub fn total(&self) -> u64 {
        self.prompt() + self.output
    }

    /// What this holds beyond `other`. One of them may not say how long its cache writes last.
    pub fn less(self, other: Self) -> Self {
        let written = self.cache_write().saturating_sub(other.cache_write());
        let cache_write_1h = self.cache_write_1h.saturating_sub(other.cache_write_1h).min(written);
        Self {
            input: self.input.saturating_sub(other.input),
            output: self.output.saturating_sub(other.output),
            cache_write_5m: written - cache_write_1h,
            cache_write_1h,
            cache_read: self.cache_read.saturating_sub(other.cache_read),
        }
    }

    /// For the key of a call that has no id.
    pub fn fingerprint(self) -> String {
        format!("{}.{}.{}.{}", self.input, self.output, self.cache_write(), self.cache_read)
    }
}

impl AddAssign for Tokens {
    fn add_assign(&mut self, other: Self) {
        self.input += other.input;
        self.output += other.output;
        self.cache_write_5m += other.cache_write_5m;
        self.cache_write_1h += other.cache_write_1h;
        self.cache_read += other.cache_read;
    }
}

/// What, beyond model and tokens, changes the price of a call.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Service {
    pub speed: Speed,
    pub us_only: bool,
}

/// Anthropic's fast mode, or OpenAI's service tier. `forge.db` holds these numbers.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, strum::FromRepr)]
#[repr(u8)]
pub enum Speed {
    #[default]
    Standard = 0,
    Fast = 1,
    Flex = 2,
    Ultrafast = 3,
}

impl Speed {
    pub fn named(word: &str) -> Self {
        match word.trim().to_ascii_lowercase().as_str() {
            "fast" | "priority" => Self::Fast,
            "flex" => Self::Flex,
            "ultrafast" => Self::Ultrafast,
            _ => Self::Standard,
        }
    }
}
