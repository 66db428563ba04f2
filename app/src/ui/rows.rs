//! A table body whose rows update in place and keep their order under a pointer or finger, and while someone types in one.

use std::hash::Hash;
use std::time::Duration;

use crate::prelude::*;

/// How long a pointer can rest before the rows catch up.
const HOLD: Duration = Duration::from_secs(3);

#[derive(Debug, Clone, PartialEq)]
struct Slot<T> {
    row: T,
    /// It has left the list, and stays only so that the rows below do not move.
    has_left: bool,
}

/// `rows` in the order of `shown`, with new ones at the end.
fn keep_order<T: Clone, K: PartialEq>(shown: &[Slot<T>], mut rows: Vec<T>, key: fn(&T) -> K) -> Vec<Slot<T>> {
    let mut slots = Vec::with_capacity(shown.len());
    for slot in shown {
        slots.push(match rows.iter().position(|row| key(row) == key(&slot.row)) {
            Some(index) => Slot { row: rows.remove(index), has_left: false },
            None => Slot { row: slot.row.clone(), has_left: true },
        });
    }
    slots.extend(rows.into_iter().map(|row| Slot { row, has_left: false }));
    slots
}

/// A row that moves loses the focus, and the next letters would be taken for shortcuts. One that has left may go once its field is empty.
fn is_being_typed_in() -> bool {
    let field = "tbody tr:not(.leaving) textarea:focus, tbody textarea:focus:not(:placeholder-shown)";
    document().query_selector(field).is_ok_and(|found| found.is_some())
}

#[component]
pub fn Rows<T, K>(
    #[prop(into)] rows: Signal<Vec<T>>,
    key: fn(&T) -> K,
    /// Renders a row's cells.
    #[prop(into)]
    cells: Callback<T, AnyView>,
    #[prop(into, optional)] selected: Signal<Option<K>>,
) -> impl IntoView
where
    T: Clone + PartialEq + Send + Sync + 'static,
    K: Clone + Eq + Hash + Send + Sync + 'static,
{
    let is_held = RwSignal::new(false);
    let timer = StoredValue::new(None::<IntervalHandle>);
    let stop_the_timer = move || timer.try_update_value(Option::take).flatten().into_iter().for_each(|own| own.clear());
    let release = move || {
        if !is_being_typed_in() {
            stop_the_timer();
            is_held.try_maybe_update(|held| (std::mem::take(held), ()));
        }
    };
    let hold = move || {
        is_held.maybe_update(|held| !std::mem::replace(held, true));
        stop_the_timer();
        timer.set_value(set_interval_with_handle(release, HOLD).ok());
    };
    on_cleanup(stop_the_timer);
    let slots = Memo::new(move |shown: Option<&Vec<Slot<T>>>| {
        keep_order(shown.filter(|_| is_held.get()).map_or(&[], Vec::as_slice), rows.get(), key)
    });
    let slots = Lasting::from(slots);
    let selected = Lasting::from(Memo::new(move |_| selected.get()));
    let row = move |first: Slot<T>| {
        let own = key(&first.row);
        let is_selected = move || selected.read().as_ref() == Some(&own);
        let slot = Memo::new(move |_| {
            slots.read().iter().find(|slot| key(&slot.row) == key(&first.row)).unwrap_or(&first).clone()
        });
        view! {
            <tr class:selected=is_selected class:leaving=move || slot.read().has_left>
                {move || cells.run(slot.get().row)}
            </tr>
        }
    };
    view! {
        <tbody
            on:pointermove=move |_| hold()
            on:pointerdown=move |_| hold()
            on:focusin=move |_| if is_being_typed_in() { hold() }
            on:touchmove=move |_| hold()
            on:pointerleave=move |_| release()
            on:touchend=move |_| release()
        >
            <For each=move || slots.get() key=move |slot| key(&slot.row) children=row />
        </tbody>
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn held_rows_update_in_place_and_newcomers_go_last() {
        let shown = keep_order(&[], vec![('a', 1), ('b', 1), ('c', 1)], |row| row.0);
        let held = keep_order(&shown, vec![('n', 2), ('c', 2), ('a', 2)], |row| row.0);
        let described: Vec<_> = held.iter().map(|slot| (slot.row, slot.has_left)).collect();
        assert_eq!(described, [(('a', 2), false), (('b', 1), true), (('c', 2), false), (('n', 2), false)]);
    }
}
