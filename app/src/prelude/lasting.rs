//! Leptos 0.8 keeps each effect that has read a signal until the signal itself goes, and visits it on every change.
//! A tab stays open for days, so a signal that outlasts its readers has to forget them.

use std::ops::Deref;
use std::panic::Location;

use leptos::prelude::*;
use leptos::reactive::graph::{AnySource, AnySubscriber, Observer, Source, ToAnySource};

/// Reads like the signal within, and forgets the readers that have gone whenever it is read.
#[derive(Debug, Clone, Copy)]
pub struct Lasting<S> {
    signal: S,
    readers: StoredValue<Readers>,
}

pub type LastingSignal<T> = Lasting<RwSignal<T>>;

impl<T: Send + Sync + 'static> LastingSignal<T> {
    pub fn new(value: T) -> Self {
        let signal = RwSignal::new(value);
        Self { signal, readers: Readers::of(signal.to_any_source()) }
    }
}

impl<T: Default + Send + Sync + 'static> Default for LastingSignal<T> {
    fn default() -> Self {
        Self::new(T::default())
    }
}

impl<T: Send + Sync + 'static> From<Memo<T>> for Lasting<Memo<T>> {
    fn from(signal: Memo<T>) -> Self {
        Self { signal, readers: Readers::of(ArcMemo::from(signal).to_any_source()) }
    }
}

/// For writing.
impl<S> Deref for Lasting<S> {
    type Target = S;

    fn deref(&self) -> &S {
        &self.signal
    }
}

impl<S: DefinedAt> DefinedAt for Lasting<S> {
    fn defined_at(&self) -> Option<&'static Location<'static>> {
        self.signal.defined_at()
    }
}

impl<S: ReadUntracked> ReadUntracked for Lasting<S> {
    type Value = S::Value;

    fn try_read_untracked(&self) -> Option<Self::Value> {
        self.signal.try_read_untracked()
    }
}

impl<S: Track> Track for Lasting<S> {
    fn track(&self) {
        self.readers.try_update_value(Readers::take_roll);
        self.signal.track();
    }
}

#[derive(Debug)]
struct Readers {
    source: AnySource,
    known: Vec<AnySubscriber>,
}

impl Readers {
    fn of(source: AnySource) -> StoredValue<Self> {
        StoredValue::new(Self { source, known: Vec::new() })
    }

    fn take_roll(&mut self) {
        let Some(reader) = Observer::get().filter(|reader| !self.known.contains(reader)) else { return };
        for gone in self.known.extract_if(.., |known| known.1.strong_count() == 0) {
            self.source.remove_subscriber(&gone);
        }
        self.known.push(reader);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn readers_that_have_gone_are_forgotten_and_the_rest_still_hear() {
        let owner = Owner::new();
        owner.set();
        let signal = LastingSignal::new(1);
        let staying = ArcMemo::new(move |_| signal.get() * 2);
        assert_eq!(staying.get_untracked(), 2);
        for _ in 0..100 {
            ArcMemo::new(move |_| signal.get()).get_untracked();
        }
        assert_eq!(signal.readers.read_value().known.len(), 2);
        signal.set(5);
        assert_eq!(staying.get_untracked(), 10);
    }
}
