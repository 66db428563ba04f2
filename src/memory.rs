//! Has glibc give freed memory back to the system, since a server runs for weeks.

use std::sync::Arc;

use forge_engine::Snapshot;
use tokio::sync::watch;

/// Left to itself glibc gives each thread an arena, which keeps what that thread has freed, large blocks too.
pub fn keep_little_freed() {
    #[cfg(target_env = "gnu")]
    #[expect(unsafe_code, reason = "it takes no pointer, and sets each option under the allocator's own lock")]
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 256 << 10);
        libc::mallopt(libc::M_ARENA_MAX, 2);
    }
}

/// A long import frees many small blocks, which lie between ones that are still in use.
pub async fn give_back_after_imports(mut snapshots: watch::Receiver<Arc<Snapshot>>) {
    while snapshots.wait_for(|now| now.progress.is_some()).await.is_ok()
        && snapshots.wait_for(|now| now.progress.is_none()).await.is_ok()
    {
        #[cfg(target_env = "gnu")]
        #[expect(unsafe_code, reason = "it takes no pointer, and works under the allocator's own locks")]
        unsafe {
            libc::malloc_trim(0);
        }
    }
}
