//! A keyed list that can be left open for days.

use std::hash::Hash;

use leptos::prelude::*;
use leptos::tachys::reactive_graph::OwnedView;
use leptos::tachys::view::keyed::{SerializableKey, keyed};

/// An owner remembers every child that it has had. Rows therefore belong to a cohort, which goes with the last of them.
const COHORT: usize = 64;

#[component]
pub fn For<T, K, I, V>(
    each: impl Fn() -> I + Send + 'static,
    key: impl Fn(&T) -> K + Send + Clone + 'static,
    children: impl Fn(T) -> V + Send + Clone + 'static,
) -> impl IntoView
where
    T: Send + 'static,
    K: Eq + Hash + SerializableKey + 'static,
    I: IntoIterator<Item = T> + Send + 'static,
    V: IntoView + 'static,
{
    let owners = RowOwners::new();
    let row = move |_, item| {
        let owner = owners.next();
        (drop, OwnedView::new_with_owner(owner.with(|| children(item)), owner))
    };
    move || keyed(each(), key.clone(), row.clone())
}

#[derive(Clone)]
struct RowOwners {
    list: Owner,
    /// The latest, and how many rows it has had.
    cohort: ArcStoredValue<(Owner, usize)>,
}

impl RowOwners {
    fn new() -> Self {
        let list = Owner::current().unwrap_or_default();
        Self { cohort: ArcStoredValue::new((list.child(), 0)), list }
    }

    fn next(&self) -> Owner {
        let mut latest = self.cohort.write_value();
        if latest.1 == COHORT {
            *latest = (self.list.child(), 0);
        }
        latest.1 += 1;
        let cohort = latest.0.clone();
        let row = latest.0.child();
        row.with(|| on_cleanup(move || drop(cohort)));
        row
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cohort_lasts_as_long_as_one_of_its_rows_and_passes_context_on() {
        let page = Owner::new();
        page.with(|| provide_context("the page's"));
        let owners = page.with(RowOwners::new);
        let first = owners.next();
        let cohort = first.parent().unwrap().downgrade();
        (0..COHORT * 2).for_each(|_| drop(owners.next()));
        assert_eq!(first.with(use_context), Some("the page's"));
        drop(first);
        assert!(cohort.upgrade().is_none());
    }
}
