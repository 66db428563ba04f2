//! Turns a capture's colour codes into styled text. No other escape survives.

use anstyle_parse::{DefaultCharAccumulator, Params, Parser, Perform};
use forge_model::worker::{Colour, Effects, Line, Style};

/// The sixteen named colours, chosen to read on the page's dark terminal.
const NAMED: [u32; 16] = [
    0x1b1c21, 0xff8585, 0x5cc98a, 0xeeb454, 0x72b0ff, 0xd49bff, 0x56c8d8, 0xd0d3da, 0x8b909d, 0xffa3a3, 0x86e0ab,
    0xffd479, 0x9ec8ff, 0xe5bfff, 0x8ae0ec, 0xffffff,
];

#[derive(Default)]
struct Pen {
    /// It carries on from one line to the next.
    style: Style,
    line: Line,
    lines: Vec<Line>,
}

/// Without the empty rows at the end.
pub fn lines(capture: &str) -> Vec<Line> {
    let mut parser = Parser::<DefaultCharAccumulator>::new();
    let mut pen = Pen::default();
    capture.bytes().chain([b'\n']).for_each(|byte| parser.advance(&mut pen, byte));
    let length = pen.lines.iter().rposition(|line| !line.is_empty()).map_or(0, |last| last + 1);
    pen.lines.truncate(length);
    pen.lines
}

fn indexed(index: u16) -> Option<Colour> {
    let level = |step: u8| if step == 0 { 0 } else { 55 + 40 * step };
    Some(match u8::try_from(index).ok()? {
        named @ ..16 => {
            let [_, red, green, blue] = NAMED[usize::from(named)].to_be_bytes();
            Colour(red, green, blue)
        }
        cube @ 16..232 => Colour(level((cube - 16) / 36), level((cube - 16) / 6 % 6), level((cube - 16) % 6)),
        grey => {
            let level = 8 + 10 * (grey - 232);
            Colour(level, level, level)
        }
    })
}

/// What follows 38, 48 or 58.
fn extended(mut numbers: impl Iterator<Item = u16>) -> Option<Colour> {
    let mut next = || numbers.next();
    match next()? {
        5 => indexed(next()?),
        2 => Some(Colour(next()?.try_into().ok()?, next()?.try_into().ok()?, next()?.try_into().ok()?)),
        _ => None,
    }
}

impl Perform for Pen {
    fn print(&mut self, c: char) {
        match self.line.last_mut().filter(|(_, style)| *style == self.style) {
            Some((text, _)) => text.push(c),
            None => self.line.push((c.into(), self.style)),
        }
    }

    fn execute(&mut self, byte: u8) {
        match byte {
            b'\n' => self.lines.push(std::mem::take(&mut self.line)),
            b'\t' => self.print('\t'),
            _ => {}
        }
    }

    fn csi_dispatch(&mut self, params: &Params, _: &[u8], _: bool, action: u8) {
        const EFFECTS: [(u16, Effects); 6] = [
            (1, Effects::BOLD),
            (2, Effects::DIM),
            (3, Effects::ITALIC),
            (4, Effects::UNDERLINE),
            (7, Effects::INVERSE),
            (9, Effects::STRUCK),
        ];
        if action != b'm' {
            return;
        }
        let mut codes = params.iter().filter_map(|parts| parts.first().copied());
        while let Some(code) = codes.next() {
            let Style(text, background, effects) = &mut self.style;
            match code {
                0 => self.style = Style::default(),
                30..38 | 90..98 => *text = indexed(code % 10 + code / 90 * 8),
                40..48 | 100..108 => *background = indexed(code % 10 + code / 100 * 8),
                38 => *text = extended(&mut codes),
                48 => *background = extended(&mut codes),
                58 => drop(extended(&mut codes)),
                39 => *text = None,
                49 => *background = None,
                _ => {
                    let named = EFFECTS.into_iter().filter(|&(on, _)| code == on || code == on.max(2) + 20);
                    named.for_each(|(on, effect)| effects.set(effect, code == on));
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn colours_carry_across_lines_and_other_escapes_are_dropped() {
        let found = lines("a\x1b[1;38;5;196m<é>\n\x1b]8;;http://x\x1b\\b\x1b[22;48;2;1;2;3mc\x1b[0m\n\n");
        let red = Some(Colour(255, 0, 0));
        let mut bold = Effects::default();
        bold.set(Effects::BOLD, true);
        let expected = [
            [("a".into(), Style::default()), ("<é>".into(), Style(red, None, bold))],
            [("b".into(), Style(red, None, bold)), ("c".into(), Style(red, Some(Colour(1, 2, 3)), Effects::default()))],
        ];
        assert_eq!(found, expected);
    }

    #[test]
    fn fuzz_a_capture() {
        let good =
            "\x1b[1;38;5;196mred\x1b[0m \x1b[48;2;1;2;3m❯ é\n\x1b]8;;http://a\x1b\\link\x1b[4:3m\x1b[97;107mend\n";
        forge_testkit::fuzz_text(&[good], |capture| assert!(lines(capture).len() <= capture.lines().count()));
    }
}
