//! Notices when the system's clock is set.

use std::sync::LazyLock;
use std::time::{Duration, SystemTime};

use rustix::time::{ClockId, clock_gettime};

/// Less than this is a time server at work.
const LEAST_JUMP: Duration = Duration::from_mins(1);

/// How far the clock was set, and which way.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Jump {
    Ahead(Duration),
    Back(Duration),
}

/// The time since the machine started, its sleep included. Setting the clock does not move it.
pub fn uptime() -> Duration {
    #[cfg(target_os = "linux")]
    let uptime = clock_gettime(ClockId::Boottime);
    #[cfg(not(target_os = "linux"))]
    let uptime = clock_gettime(ClockId::Monotonic);
    Duration::try_from(uptime).unwrap_or_default()
}

/// Names this start of the machine, on Linux.
pub fn boot() -> Option<String> {
    static BOOT: LazyLock<Option<String>> =
        LazyLock::new(|| Some(std::fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()?.trim().into()));
    BOOT.clone()
}

/// When the machine started, by its clock as that is now. Only setting the clock moves it.
#[derive(Debug, Clone, Copy)]
pub struct Epoch(SystemTime);

impl Epoch {
    pub fn now() -> Self {
        Self(SystemTime::now() - uptime())
    }

    pub fn jump_since(self, earlier: Self) -> Option<Jump> {
        match self.0.duration_since(earlier.0) {
            Ok(ahead) => (ahead >= LEAST_JUMP).then_some(Jump::Ahead(ahead)),
            Err(back) => (back.duration() >= LEAST_JUMP).then_some(Jump::Back(back.duration())),
        }
    }
}
