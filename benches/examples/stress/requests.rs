//! A server whose peer asks for too much, or for what cannot be.

use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use npamp_benches::runtime;
use npamp_bridge::{Envelope, ErrorCode, Message, MessageKind, ProtocolId, Report};
use npamp_cc_doc::{Agreement, BindingTag, Bundle, Error, Mapping, Route};
use npamp_map_agents_json::AgentsJson;
use npamp_net::disc::{self, Filter};
use npamp_net::{Catalog, Config, Listing, Provider, Server, Tls};
use npamp_testkit::process::{cpu, milliseconds};
use npamp_testkit::raw::{self, Raw};
use npamp_testkit::sandbox::Sandbox;
use npamp_wire::Channel;
use tokio::sync::watch;

use crate::Finding;

/// 100,000 pulls, each cancelled while its lookup waits. The command's own catalogs answer too
/// quickly to be caught, so the server runs in this process.
pub(crate) fn cancelled(_: &Sandbox) -> Finding {
    let lookups = Lookups::default();
    let address = serve(config().serve(route(Arc::new(AgentsJson), ID), lookups.clone()));
    let mut client = Raw::connect(address).unwrap().establish().unwrap();
    let gave_up = Report::Transport(ErrorCode::SET_INCOMPLETE, String::new());
    for batch in 0..100_000 / 8_u128 {
        let requests = [0, 1, 2, 3, 4, 5, 6, 7].map(|index| {
            let id = (batch * 8 + index).to_be_bytes().into();
            Envelope::new(ID, MessageKind::Request, id, "agents-json/get")
        });
        for request in &requests {
            client.send(&Message::new(request.clone(), Default::default())).unwrap();
        }
        await_reading(&mut client);
        for request in &requests {
            client.send(&Message::error(request, &gave_up)).unwrap();
        }
    }
    await_reading(&mut client);
    let (most, left) = (lookups.most.load(Ordering::Relaxed), lookups.running());
    (
        (8..=16).contains(&most) && left == 0,
        format!("of 100,000 cancelled lookups, at most {most} ran at once, and {left} were left"),
    )
}

/// 364 queries at once, each of which searches 1,000 entries in vain.
pub(crate) fn queries(sandbox: &Sandbox) -> Finding {
    (0..1000).for_each(|n| sandbox.write(&format!("root/api{n}/agents.json"), "{}"));
    let server = sandbox.serve_raw("serve root");
    let mut client = Raw::connect(server.address()).unwrap().establish().unwrap();
    let mut filter = Filter::default();
    filter.name_prefix = Some("absent".into());
    let query = disc::Message::Query { corr: [1].into(), filter, tolerant: true, cursor: None };
    let (frame_type, query) = query.encode();

    let (started, cpu_before) = (Instant::now(), cpu(&server));
    for _ in 0..364 {
        client.send_frame(Channel::DISCOVERY, frame_type, &[&query]).unwrap();
    }
    for _ in 0..364 {
        let frame = client.receive_frame().unwrap();
        let answer = disc::Message::decode(frame.frame_type, &frame.payload);
        assert!(matches!(answer, Ok(disc::Message::Result { .. })), "{answer:?}");
    }
    let (time, used) = (milliseconds(started.elapsed()), cpu(&server) - cpu_before);
    // 64 are answered at once, and the other 300 at 100 a second.
    (time >= 3000.0, format!("364 queries were answered in {time:.0} ms, with {used:.0} ms of CPU"))
}

/// A protocol id above 0xFF on `n-pamp/2`: in a flag, in a locator, and assigned to the mapping of
/// a server that gets 10,000 malformed frames.
pub(crate) fn wide_id(sandbox: &Sandbox) -> Finding {
    let server = sandbox.serve_raw("serve data/resend");
    let locator = server.locator.replace("protocol-id=0x42", "protocol-id=0x142");
    sandbox.exits(2, "0x142", &format!("get {locator} --generation 2"));
    sandbox.exits(2, "0x142", "serve data/resend --generation 2 --protocol-id 0x142");

    let address = serve(config().serve(route(Arc::new(Wide), WIDE), Catalog::default()));
    let mut client = Raw::connect(address).unwrap().establish().unwrap();
    let mut is_rejected = || {
        client.send_frame(Channel::BRIDGE, MessageKind::Request.frame_type(), &[b"junk"]).is_ok()
            && client
                .receive_frame()
                .is_ok_and(|frame| frame.frame_type == MessageKind::Error.frame_type())
    };
    let rejected = (0..10_000).take_while(|_| is_rejected()).count();
    (rejected == 10_000, format!("{rejected} of 10,000 malformed frames got an error"))
}

/// Returns once the server has read all that was sent, which the refusal of a request shows.
fn await_reading(client: &mut Raw) {
    client.request(0xFF, "none", "").unwrap();
    assert_eq!(client.receive().unwrap().envelope.kind, MessageKind::Error);
}

/// A provider that never answers. Each running lookup holds a receiver of `tokens`.
#[derive(Clone, Default)]
struct Lookups {
    tokens: watch::Sender<()>,
    most: Arc<AtomicUsize>,
}

impl Lookups {
    fn running(&self) -> usize {
        self.tokens.receiver_count()
    }
}

impl Provider for Lookups {
    fn bundle<'a>(
        &'a self,
        _: Option<&'a str>,
    ) -> Pin<Box<dyn Future<Output = Result<Arc<Bundle>, Error>> + Send + 'a>> {
        Box::pin(async {
            let _token = self.tokens.subscribe();
            self.most.fetch_max(self.running(), Ordering::Relaxed);
            std::future::pending().await
        })
    }

    fn listing(&self) -> watch::Receiver<Listing> {
        watch::Sender::default().subscribe()
    }
}

struct Wide;

impl Mapping for Wide {
    fn name(&self) -> &'static str {
        "wide"
    }

    fn file_name(&self) -> &'static str {
        "wide.json"
    }

    fn assigned_protocol_id(&self) -> Option<ProtocolId> {
        Some(WIDE)
    }
}

fn route(mapping: Arc<dyn Mapping>, protocol_id: ProtocolId) -> Route {
    let binding_tag = BindingTag::random().unwrap();
    Route::new(mapping, Agreement { binding_tag, protocol_id }).unwrap()
}

/// A server that [`Raw`] clients trust.
fn config() -> Config {
    let [certificate, key] = raw::certificate();
    let mut config = Config::new(raw::identity());
    config.tls = Tls::default().with_certificate(certificate.as_bytes(), key.as_bytes()).unwrap();
    config
}

fn serve(config: Config) -> SocketAddr {
    let runtime = runtime();
    let server = runtime.block_on(Server::bind("127.0.0.1:0", config)).unwrap();
    let address = server.local_addr();
    std::thread::spawn(move || runtime.block_on(server.run()));
    address
}

const ID: ProtocolId = ProtocolId(0x42);
const WIDE: ProtocolId = ProtocolId(0x142);
