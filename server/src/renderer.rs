//! The one thread that renders pages.
//!
//! Leptos gives each part of a page a task, and only tries the lock of a reactive value. On two threads at once, a part
//! can find a value locked, take it for gone, and fail the page.

use std::sync::LazyLock;
use std::{future, io, panic, thread};

use tokio::runtime::{Builder, Handle};
use tokio_util::task::AbortOnDropHandle;

static RENDERER: LazyLock<io::Result<Handle>> = LazyLock::new(|| {
    let runtime = Builder::new_current_thread().enable_all().build()?;
    let handle = runtime.handle().clone();
    thread::Builder::new().name("renderer".into()).spawn(move || runtime.block_on(future::pending::<()>()))?;
    Ok(handle)
});

/// The tasks that `work` starts stay on that thread too.
pub async fn run<T: Send + 'static>(work: impl Future<Output = T> + Send + 'static) -> io::Result<T> {
    let renderer = RENDERER.as_ref().map_err(|error| io::Error::from(error.kind()))?;
    match AbortOnDropHandle::new(renderer.spawn(work)).await {
        Err(error) if error.is_panic() => panic::resume_unwind(error.into_panic()),
        outcome => Ok(outcome?),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(flavor = "multi_thread")]
    async fn all_tasks_of_a_page_share_one_thread() {
        let with_a_part =
            async { [thread::current().id(), tokio::spawn(async { thread::current().id() }).await.unwrap()] };
        let [page, part] = run(with_a_part).await.unwrap();
        assert_eq!(page, part);
    }
}
