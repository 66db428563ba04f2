//! Data in, text or a picture out. Nothing here does I/O or knows who is looking.

pub mod chat_markup;
pub mod csv;
pub mod figures;
pub mod layout;
pub mod markdown;
pub mod prometheus;
pub mod qr;
pub mod report;
