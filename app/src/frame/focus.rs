//! Focus stays where a person was working, when the element that had it goes.

use std::cell::RefCell;
use std::rc::Rc;

use web_sys::{Element, Event, FocusOptions, HtmlElement};

use crate::dom;
use crate::prelude::*;

pub const ROWS: &str = "main tbody > tr:not(.detail *, .prose *, details:not([open]) *), main .card";

/// The row itself takes the focus, since its cells are replaced whenever they change.
pub fn give_to_row(row: &HtmlElement, scrolls: bool) {
    if row.tab_index() < 0 {
        row.set_tab_index(-1);
    }
    let options = FocusOptions::new();
    options.set_prevent_scroll(!scrolls);
    let _ = row.focus_with_options(&options);
}

/// The row that last had the focus.
struct Place {
    page: Option<String>,
    row: HtmlElement,
    index: usize,
}

#[derive(Default)]
struct Memory {
    element: Option<HtmlElement>,
    place: Option<Place>,
}

fn page() -> Option<String> {
    window().location().pathname().ok()
}

impl Memory {
    fn note(&mut self, focused: HtmlElement) {
        if let Some((index, row)) = dom::shown(ROWS).enumerate().find(|(_, row)| row.contains(Some(&focused))) {
            self.place = Some(Place { page: page(), row, index });
        }
        self.element = Some(focused);
    }

    /// The row to focus now, if the focused element has gone: the same one, or the one that has taken its place.
    fn heir(&mut self) -> Option<HtmlElement> {
        self.element.take_if(|element| element.offset_height() == 0)?;
        let place = self.place.as_ref().filter(|place| place.page == page())?;
        let has_focus = |element: Element| element.tag_name() != "BODY" && element.client_height() > 0;
        if document().active_element().is_some_and(has_focus) {
            return None;
        }
        if place.row.is_connected() { Some(place.row.clone()) } else { dom::shown(ROWS).take(place.index + 1).last() }
    }
}

pub fn keep() {
    Effect::new(|| {
        let memory = Rc::new(RefCell::new(Memory::default()));
        let own = memory.clone();
        dom::intercept("focusin", move |event: Event| own.borrow_mut().note(event_target(&event)));
        dom::on_change(move || {
            // Focusing is heard at once, so the memory must be free by then.
            let heir = dom::open_dialog().is_none().then(|| memory.borrow_mut().heir()).flatten();
            if let Some(row) = heir {
                give_to_row(&row, false);
            }
        });
    });
}
