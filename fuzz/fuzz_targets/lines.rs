//! However a stream is split, its lines are the same, and each is whole or counted.

#![no_main]

use onrecord_wire::{Frame, LineFramer, Payload};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [limit, size, stream @ ..] = input else { return };
    let limit = usize::from(*limit);
    let (mut framer, mut frames) = (LineFramer::new(limit), Vec::new());
    for mut piece in stream.chunks(usize::from(*size) + 1) {
        frames.extend(std::iter::from_fn(|| framer.next(&mut piece)));
    }
    frames.extend(framer.rest());
    let lines: Vec<_> = stream.split_inclusive(|byte| *byte == b'\n').collect();
    assert_eq!(frames.len(), lines.len());
    for (frame, line) in frames.iter().zip(lines) {
        match frame {
            Frame::Whole(bytes) => assert!(**bytes == *line && line.len() <= limit),
            Frame::Oversize(oversize) => {
                assert!(oversize.size == line.len() as u64 && line.len() > limit);
                let whole = Payload::parse(str::from_utf8(line).unwrap_or(""));
                if whole.json.is_some_and(|json| json.is_object() || json.is_array()) {
                    assert_eq!(Payload::parse(&oversize.outline).messages.len(), whole.messages.len());
                }
            }
        }
    }
});
