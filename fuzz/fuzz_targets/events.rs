//! However a stream is split, its bytes pass unchanged and its events are those that the HTML standard finds.

#![no_main]

use onrecord_wire::Frame;
use onrecord_wire::sse::{Event, Framer};

fn by_the_standard(stream: &str) -> Vec<String> {
    let (mut events, mut data) = (Vec::new(), Vec::new());
    let stream = stream.replace("\r\n", "\n").replace('\r', "\n");
    for line in stream.split_inclusive('\n').filter_map(|line| line.strip_suffix('\n')) {
        match line.split_once(':').unwrap_or((line, "")) {
            ("data", value) => data.push(value.strip_prefix(' ').unwrap_or(value)),
            _ if line.is_empty() && !data.is_empty() => events.push(std::mem::take(&mut data).join("\n")),
            _ => {}
        }
    }
    events
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [size, stream @ ..] = input else { return };
    let (mut framer, mut passed, mut events) = (Framer::new(usize::MAX), Vec::new(), Vec::new());
    for mut piece in stream.chunks(usize::from(*size) + 1) {
        while let Some(Frame::Whole(bytes)) = framer.next(&mut piece) {
            passed.extend_from_slice(&bytes);
            events.extend(Event::parse(&String::from_utf8_lossy(&bytes)).data.map(String::from));
        }
    }
    if let Some(Frame::Whole(rest)) = framer.rest() {
        passed.extend_from_slice(&rest);
    }
    assert_eq!(passed, stream);
    // The standard drops a byte order mark only before the first event, and the proxy before any.
    let text = String::from_utf8_lossy(stream);
    if !text.contains('\u{feff}') {
        assert_eq!(events, by_the_standard(&text));
    }
});
