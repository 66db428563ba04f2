//! Reads the lines that were added to a log since it was last read.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek, SeekFrom};
use std::os::unix::fs::FileExt;
use std::path::Path;

use crate::files::{MIB, open_regular};

/// A longer line is skipped. Transcripts hold pasted images, which reach a few tens of megabytes.
pub const LINE_LIMIT: u64 = 64 * MIB;
/// How many bytes before a position are checked to tell that the file is still the same one.
const CHECKED_BYTES: u64 = 4096;
const BUFFER_BYTES: usize = 1 << 17;

/// The end of the last whole line that was read.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Position {
    pub offset: u64,
    pub lines: u64,
    pub checksum: u32,
}

/// What a [`Follower`] found next.
#[derive(Debug, PartialEq, Eq)]
pub enum Line<'a> {
    Whole(&'a [u8]),
    /// The file ends without a newline. The line comes again next time, with whatever was added to it.
    Unfinished(&'a [u8]),
    TooLong,
}

/// An open log, and the place that has been reached in it.
#[derive(Debug)]
pub struct Follower {
    reader: BufReader<File>,
    offset: u64,
    lines: u64,
    at_end: bool,
    /// The last line, if it went past what the reader had buffered.
    gathered: Vec<u8>,
    /// Otherwise it is not copied, and this is its length at the front of the reader's buffer.
    lent: usize,
}

impl Follower {
    /// Resumes at `from`, or starts again if the file has been truncated, rewritten or replaced.
    pub fn open(path: &Path, from: Position) -> io::Result<Self> {
        let (mut file, size) = open_regular(path)?;
        let resumes = from.offset <= size && checksum(&file, from.offset)? == from.checksum;
        let Position { offset, lines, .. } = if resumes { from } else { Position::default() };
        file.seek(SeekFrom::Start(offset))?;
        let reader = BufReader::with_capacity(BUFFER_BYTES, file);
        Ok(Self { reader, offset, lines, at_end: false, gathered: Vec::new(), lent: 0 })
    }

    /// How many whole lines lie before the next one.
    pub fn lines_read(&self) -> u64 {
        self.lines
    }

    /// Where the next line starts.
    pub fn offset(&self) -> u64 {
        self.offset
    }

    /// Skips the lines that start more than `bytes` before the end. The lines after them are no longer rightly numbered.
    pub fn skip_to_last(&mut self, bytes: u64) -> io::Result<()> {
        let start = self.reader.get_ref().metadata()?.len().saturating_sub(bytes);
        if start > self.offset {
            self.lent = 0;
            self.reader.seek(SeekFrom::Start(start - 1))?;
            self.offset = start - 1 + self.reader.skip_until(b'\n')? as u64;
        }
        Ok(())
    }

    /// The next line and its number, without surrounding white space or a byte order mark.
    pub fn next_line(&mut self) -> io::Result<Option<(u64, Line<'_>)>> {
        if self.at_end {
            return Ok(None);
        }
        let number = self.lines + 1;
        let mut length = self.read_part()?;
        while self.gathered.len() as u64 == LINE_LIMIT && !self.gathered.ends_with(b"\n") {
            length += self.read_part()?;
        }
        self.at_end = !self.untrimmed().ends_with(b"\n");
        if !self.at_end {
            self.offset += length;
            self.lines = number;
        }
        let text = self.untrimmed();
        let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text).trim_ascii();
        let line = match (self.at_end, length > LINE_LIMIT) {
            (false, false) => Some(Line::Whole(text)),
            (false, true) => Some(Line::TooLong),
            (true, false) if length > 0 => Some(Line::Unfinished(text)),
            (true, _) => None,
        };
        Ok(line.map(|line| (number, line)))
    }

    /// The last line that was given, with its indentation and its line end.
    pub fn untrimmed(&self) -> &[u8] {
        if self.lent > 0 { &self.reader.buffer()[..self.lent] } else { &self.gathered }
    }

    pub fn position(&self) -> io::Result<Position> {
        Ok(Position { offset: self.offset, lines: self.lines, checksum: checksum(self.reader.get_ref(), self.offset)? })
    }

    fn read_part(&mut self) -> io::Result<u64> {
        self.gathered.clear();
        self.reader.consume(std::mem::take(&mut self.lent));
        // As `read_until` does, with a search that is several times faster.
        loop {
            let read = self.reader.fill_buf()?;
            let room = LINE_LIMIT as usize - self.gathered.len();
            let read = &read[..read.len().min(room)];
            let length = memchr::memchr(b'\n', read).map_or(read.len(), |end| end + 1);
            if self.gathered.is_empty() && read[..length].ends_with(b"\n") {
                self.lent = length;
                return Ok(length as u64);
            }
            self.gathered.extend_from_slice(&read[..length]);
            self.reader.consume(length);
            if length == 0 || self.gathered.ends_with(b"\n") {
                return Ok(self.gathered.len() as u64);
            }
        }
    }
}

fn checksum(file: &File, end: u64) -> io::Result<u32> {
    let start = end.saturating_sub(CHECKED_BYTES);
    let mut bytes = vec![0; (end - start) as usize];
    file.read_exact_at(&mut bytes, start)?;
    Ok(crc32fast::hash(&bytes))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Writes `contents` and reads on from `position`, describing each line.
    fn read_on(contents: &[u8], position: &mut Position) -> Vec<String> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, contents).unwrap();
        let mut follower = Follower::open(file.path(), *position).unwrap();
        let mut lines = Vec::new();
        while let Some((number, line)) = follower.next_line().unwrap() {
            lines.push(match line {
                Line::Whole(text) => format!("{number} {}", text.escape_ascii()),
                Line::Unfinished(text) => format!("{number} {}…", text.escape_ascii()),
                Line::TooLong => format!("{number} too long"),
            });
        }
        *position = follower.position().unwrap();
        lines
    }

    #[test]
    fn an_unfinished_line_comes_again_whole() {
        let mut position = Position::default();
        assert_eq!(read_on(b"\xef\xbb\xbfone\r\ntw", &mut position), ["1 one", "2 tw…"]);
        assert_eq!(read_on(b"\xef\xbb\xbfone\r\ntwo\n", &mut position), ["2 two"]);
        assert_eq!(read_on(b"\xef\xbb\xbfone\r\ntwo\n", &mut position), [""; 0]);
    }

    #[test]
    fn a_truncated_or_rewritten_file_is_read_from_its_start() {
        let mut position = Position::default();
        read_on(b"one\ntwo\n", &mut position);
        assert_eq!(read_on(b"new\n", &mut position), ["1 new"]);
        assert_eq!(read_on(b"old\nlonger\n", &mut position), ["1 old", "2 longer"]);
    }

    #[test]
    fn lines_are_the_same_whether_or_not_they_cross_the_end_of_the_buffer() {
        let lines = [1, 0, BUFFER_BYTES - 4, 7, BUFFER_BYTES, 3 * BUFFER_BYTES, 2].map(|length| "x".repeat(length));
        let expected = (1..).zip(&lines).map(|(number, line)| format!("{number} {line}"));
        let contents = lines.join("\n") + "\n";
        assert!(read_on(contents.as_bytes(), &mut Position::default()) == Vec::from_iter(expected));
    }

    #[test]
    fn a_huge_line_costs_only_itself() {
        let mut contents = vec![b'x'; LINE_LIMIT as usize + 5];
        contents.extend(b"\nnext\n");
        assert_eq!(read_on(&contents, &mut Position::default()), ["1 too long", "2 next"]);
    }
}
