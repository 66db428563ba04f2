//! A link as a QR code. One that is too long for a code gives nothing.

use forge_model::views::SafeHtml;
use qrcode::render::svg;
use qrcode::render::unicode::Dense1x2;
use qrcode::{EcLevel, QrCode};

fn code(link: &str) -> Option<QrCode> {
    QrCode::with_error_correction_level(link, EcLevel::L).ok()
}

pub fn picture(link: &str) -> SafeHtml {
    let document = code(link).map(|code| code.render::<svg::Color<'_>>().build()).unwrap_or_default();
    SafeHtml(document.find("<svg").map_or("", |start| &document[start..]).into())
}

/// For a terminal. Its own colours are set, since a camera needs dark on light.
pub fn text(link: &str) -> String {
    let lines = code(link).map(|code| code.render::<Dense1x2>().build()).unwrap_or_default();
    lines.lines().map(|line| format!("\x1b[30;107m{line}\x1b[m\n")).collect()
}
