//! Has the allocator give freed memory back to the system, since a server runs for weeks.

use forge_hub::Changes;

/// musl's own has one lock for all threads.
#[cfg(target_env = "musl")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// mimalloc would put that off until a later allocation, which raises an import's peak and which an idle server never makes.
pub fn give_back_at_once() {
    #[cfg(target_env = "musl")]
    mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, 0);
}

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
pub async fn give_back_after_imports(mut changes: Changes) {
    let mut was_importing = false;
    while let Some(status) = changes.next().await {
        if was_importing && !status.is_importing {
            #[cfg(target_env = "musl")]
            mimalloc::collect(true);
            #[cfg(target_env = "gnu")]
            #[expect(unsafe_code, reason = "it takes no pointer, and works under the allocator's own locks")]
            unsafe {
                libc::malloc_trim(0);
            }
        }
        was_importing = status.is_importing;
    }
}
