//! The next step after each error, in terms of the command's flags.

use std::io::ErrorKind;

use npamp_sdk::cc_doc::{self, ErrorCode, Incomplete};
use npamp_sdk::crypto::SignerError;
use npamp_sdk::model::versioned;
use npamp_sdk::net::{ConnectError, LocatorError};
use npamp_sdk::store::export::IndexError;
use npamp_sdk::trust::{FormatError, KeyFailure};
use npamp_sdk::{Error, Misuse, PinError, Refusal, Unpublishable, crypto, git, mcp, store, web};

/// What the command suggests after `error`, in terms of its flags.
pub fn next_step(error: &Error) -> Option<String> {
    if let Error::Web(web::Error::ForeignOrigin { origin, .. }) = error {
        return Some(format!(
            "if you would take documents from that host, pass --allow-origin {origin}"
        ));
    }
    after(error).map(Into::into)
}

fn after(error: &Error) -> Option<&'static str> {
    Some(match error {
        Error::Misuse(misuse) => return after_misuse(misuse),
        Error::Locator(error) => after_locator(error),
        Error::Connect(error) => after_connect(error),
        Error::Carriage(error) => after_carriage(error),
        Error::Web(error) => return after_web(error),
        Error::Mcp(error) => after_mcp(error),
        Error::External(_) => {
            "have the publisher put those files in the folder and publish again; or pass --keep-external"
        }
        Error::Uncovered(_) => {
            "have the publisher mend that, and publish the folder with every file in it; or accept it with --keep-external, which for a pin is keep-external = true in npamp.toml"
        }
        Error::Echo(_) => "tell its author, or give it a credential that it does not repeat",
        Error::Unproven(_) => {
            "get the folder with its release, and pass --trust with the publisher's key"
        }
        Error::Expiring(_) => {
            "run `npamp publish` again; if a key binding is what ends, `npamp bind` first"
        }
        Error::Unbundlable(_) => {
            "a bundled view takes an OpenAPI document; for an agents.json, name one with --source ID"
        }
        Error::Pin(error) => return after_pin(error),
        Error::NotTrusted(refusal) => after_refusal(refusal),
        Error::Altered { .. } => "restore the file that was signed, or have it signed again",
        Error::Ambiguous(_) => "remove the file that was not signed",
        Error::Unpublishable(cause) => return after_unpublishable(cause),
        Error::Store(error) => return after_store(error),
        Error::Bucket(_) => {
            "check the bucket, AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_ENDPOINT; plain HTTP needs AWS_ALLOW_HTTP=true; the key needs s3:ListBucket and s3:GetObject, and to upload s3:PutObject and s3:DeleteObject"
        }
        Error::Listen { cause, .. } if cause.kind() == ErrorKind::AddrInUse => {
            "stop the program that uses it, or choose another port; port 0 takes a free one"
        }
        Error::Listen { .. } => {
            "use HOST:PORT with an address of this machine, such as 127.0.0.1:7443"
        }
        Error::Git(error) => after_git(error),
        Error::NoHome => "set NPAMP_HOME",
        Error::Blocked(_) => "start the program at the pipe's other end, or raise --timeout",
        _ => return None,
    })
}

fn after_git(error: &git::Error) -> &'static str {
    use git::Error;
    match error {
        Error::Address(_) => {
            "write git+https://HOST/OWNER/REPO[@REF][#subdirectory=PATH], in quotes"
        }
        Error::Start(_) | Error::TooOld => "install git 2.36 or later, and put it on PATH",
        Error::Cache(_) => {
            "check the room and the permissions in $NPAMP_HOME; its folder git can be deleted"
        }
        Error::UnknownCommit(_) | Error::Missing(_) => {
            "check the name, and fetch that commit; a CI checkout often has only the last one"
        }
        Error::Failed(_) => "--base needs the project to be in a git repository",
        Error::Denied { .. } => {
            "check the URL; a private repository needs a credential helper or an ssh agent, with which `git ls-remote URL` asks nothing"
        }
        Error::TimedOut(_) => "try again, or raise --timeout",
        Error::TooLarge(_) | Error::FileTooLarge { .. } => {
            "name a smaller folder, or raise --max-size if you expect that much"
        }
        Error::UnknownReference { .. } | Error::CommitGone(_) => {
            "`git ls-remote URL` lists the branches and tags"
        }
        Error::NoSuchPath(_) => {
            "check #subdirectory=; without it, npamp lists the skills that the repository has"
        }
        Error::Submodule(_) => {
            "pin the submodule's own repository, or a folder that does not hold it"
        }
        Error::Link(_) | Error::LfsPointer(_) | Error::Names(_) | Error::TooManyNames => {
            "ask its author to commit the file itself, or pin a folder that does not hold it"
        }
        _ => "check the URL, and that `git ls-remote URL` works",
    }
}

fn after_misuse(misuse: &Misuse) -> Option<&'static str> {
    Some(match misuse {
        Misuse::NoTrustedKey => "add --trust PUB",
        Misuse::Policy(_) => "check --threshold",
        Misuse::Handle(_) => {
            "give --trust the whole line that `npamp id` prints for the key, or its file"
        }
        Misuse::SeveralMappings { .. } => "choose one with --mapping; `serve` takes several",
        Misuse::WhichFolder(_) => {
            "give one of those in its place, in quotes; or take all of it with --mapping files"
        }
        Misuse::OmsSigner { .. } => "give --trust-cert the publisher's root certificate, in PEM",
        Misuse::SeveralOmsSigners => "pass --trust-cert, or one ECDSA key",
        Misuse::IdentityAlg { .. } => {
            "change --min-profile, or make an --identity with `npamp keygen`"
        }
        Misuse::Generation(_) => "change --generation or --min-profile",
        Misuse::IdentityKey(_) => "make a signing key with `npamp keygen`",
        Misuse::Serial { .. } => {
            "raise --serial; or, if that release was never yours, delete its file"
        }
        Misuse::PushTarget => "use the line that `npamp receive` printed",
        Misuse::Notification(_) => "push without --notify",
        Misuse::Url(web::Error::ExposedHeaders { .. }) => "use https",
        Misuse::Url(web::Error::Unprotected { .. }) => "use https, or pass --trust",
        Misuse::Url(_) | Misuse::UrlSyntax(_) => "use a URL such as https://example.com/api/",
        Misuse::NotADocument { .. } => {
            "check --mapping; for a file that holds a locator, pass \"$(cat FILE)\""
        }
        Misuse::NotLikeCopy { .. } => {
            "check the origin; to replace it all the same, pass --mapping files"
        }
        Misuse::NoOrigin(_) => {
            "check the path, start a URL with https://, or use the whole line that `npamp serve` printed"
        }
        Misuse::ExportToUrl => "export to a folder, then upload that with your host's own tool",
        Misuse::ExportBelowTop(_) => "give that folder as OUT, or export to one outside the tree",
        Misuse::Advertise(_) => "pass a name and a port, such as --advertise docs.example.com:7443",
        Misuse::HeaderWithoutUrl => "leave --header out",
        Misuse::MappingsOfAFile => "serve its folder, or pass --mapping once",
        Misuse::UnpairedSigner => "give each --signer one --signer-key",
        Misuse::NoSigstore => "install it with `--features sigstore`",
        Misuse::HalfAnIdentity => "pass both --trust-identity and --trust-issuer",
        Misuse::Sigstore(_) => "check --trust-identity, --trust-issuer and --sigstore-root",
        Misuse::NobodyToCountersign => "add --trust with the key of whoever has signed",
        Misuse::RevocationSerial => "pass the serial of your own last release, or none",
        Misuse::BucketVariable { .. } => "correct that variable, or unset it",
        Misuse::NoObjectStorage => "install it with `--features s3`",
        _ => return None,
    })
}

fn after_mcp(error: &mcp::Error) -> &'static str {
    use mcp::Error;
    match error {
        Error::NoCommand => "put the server's program and arguments after --",
        Error::Url { .. } => "use https, and give credentials with --header NAME=VARIABLE",
        Error::HeaderSyntax | Error::HeaderValue(_) => {
            "export the whole value, as in TOKEN='Bearer …', and pass --header Authorization=TOKEN"
        }
        Error::VariableSyntax => {
            "write --env NAME, or --env NAME=VALUE for a value that is no secret"
        }
        Error::VariableUnset(_) => "export it, or take it out of the pin's env",
        Error::HeaderReserved(_) => "leave that --header out",
        Error::Login { .. } => {
            "run `npamp mcp login NAME`, or before there is a pin `npamp mcp login --url URL`; or give a token with --header"
        }
        Error::Unregistered => {
            "register a client there for http://127.0.0.1:PORT/callback, and pass --client-id and --port"
        }
        Error::Authorization(_) => "try again, or give a token with --header NAME=VARIABLE",
        Error::Logins(_) => "check $NPAMP_HOME, and run `npamp mcp login` again",
        Error::RetiredTransport { .. } => {
            "use the server's Streamable HTTP endpoint, which often ends in /mcp"
        }
        Error::Terminal => {
            "run the server once by hand, or give it what it asks for by a variable or an agent"
        }
        Error::Setup(_) => "check --tls-ca, or install the system's CA certificates",
        Error::Catalog(_) => "correct the pin's tools.json at its origin, and approve it",
        Error::Mapping { .. } => "name a pin that `npamp add NAME --mcp -- COMMAND...` made",
        Error::Start { .. } => "check the program's name and PATH, and that it may be run",
        Error::Connect { .. } | Error::Transfer { .. } => {
            "check the URL, and that the server runs; for a private CA, pass --tls-ca"
        }
        Error::Status { status: 401 | 403, .. } => {
            "give a valid credential with --header NAME=VARIABLE"
        }
        Error::Status { status: 300..=399, .. } => {
            "give the URL that it redirects to, if you trust that with the headers"
        }
        Error::Status { status: 429 | 500.., .. } => "try again later",
        Error::Status { .. } | Error::Unanswered { .. } => {
            "check that the URL is the server's Streamable HTTP endpoint, which often ends in /mcp"
        }
        Error::Ended { .. } | Error::Refused { .. } => {
            "check the server's arguments, and what it needs by --env or --header; --log debug shows what a program logs"
        }
        Error::Timeout { .. } => {
            "check that this is an MCP server, and that a program serves on stdio; or raise --timeout"
        }
        Error::Revision(_) => "upgrade npamp, or use another version of the server",
        Error::TooLarge { .. } => "raise --max-size, if you expect that much",
        Error::Flood { .. } | Error::Unreadable { .. } => {
            "have the server write only valid messages, one on each line, and its log to standard error"
        }
        Error::Unsettled => "try again once the server has settled",
        _ => "report this to the server's author, or use another version of it",
    }
}

fn after_unpublishable(cause: &Unpublishable) -> Option<&'static str> {
    Some(match cause {
        Unpublishable::Review { .. } => "correct it, or check --mapping; nothing was signed",
        Unpublishable::Signing {
            cause: FormatError::Key(crypto::Error::Signer(error)), ..
        } => after_signer(error),
        Unpublishable::DamagedRelease { .. } => {
            "its serial is unknown; restore it, or delete it to start again"
        }
        Unpublishable::Revoked(_) => {
            "make another key with `npamp keygen`, and bind that; or if the first is not your root, \
            delete its *.revocation.json"
        }
        Unpublishable::DamagedRevocation(_) => {
            "restore it, or delete it and run `npamp revoke` again; nothing was signed"
        }
        Unpublishable::Unportable { .. } => "rename it; nothing was signed",
        Unpublishable::NoRelease => "the first signer runs `npamp publish`",
        Unpublishable::Incomplete => "get the whole folder from its publisher; nothing was signed",
        Unpublishable::Strict(_) => "mend what they name, or drop --strict; nothing was signed",
        Unpublishable::HugeSerial(_) => {
            "if that release is not yours, revoke its key or delete its .release.json file; if it is, pass a higher --serial"
        }
        Unpublishable::DistantExpiry(_) => {
            "have its first signer publish again with a nearer --expires"
        }
        Unpublishable::ForeignSerial(_) => {
            "if that release or revocation is not yours, delete its file; if it is, pass a higher --serial"
        }
        Unpublishable::BelowRevocation(_) => "raise --serial, or leave it out",
        Unpublishable::Expired(_) => {
            "check this machine's clock, and sign again with a later --expires"
        }
        Unpublishable::Refused(Refusal::Revoked { failure, .. })
            if !is_about_a_binding(failure) =>
        {
            "bind another key under a root that is not revoked, and sign with that"
        }
        Unpublishable::Refused(_) => {
            "run `npamp bind` for this key again; if consumers trust the key itself, delete its *.binding.json"
        }
        Unpublishable::Uncovered(_) => {
            "mend that, and `npamp publish` the folder with every file in it; or accept it with --keep-external, which consumers then need too; nothing was signed"
        }
        Unpublishable::Outdated(_) => "run `npamp publish` first, or delete the .release.json file",
        Unpublishable::Ambiguous(_) => "remove the file that you do not mean",
        Unpublishable::NotBound { .. } => {
            "check --root and --key; if both are right and the binding was deleted, pass --force"
        }
        _ => return None,
    })
}

fn after_signer(error: &SignerError) -> &'static str {
    match error {
        SignerError::TimedOut(_) => {
            "give the signer its PIN in a variable, since it cannot prompt; or raise --signer-timeout"
        }
        SignerError::TooLong(_) | SignerError::TooShort { .. } => {
            "have --signer print the raw signature and nothing else; decode base64 with `base64 -d`"
        }
        SignerError::OtherKey(_) => {
            "check --signer-key, and that --signer signs the whole message and not a digest of it"
        }
        _ => "check --signer, and what it printed above; nothing was signed",
    }
}

fn after_web(error: &web::Error) -> Option<&'static str> {
    use web::Error;
    Some(match error {
        Error::Setup(_) => "install the system's CA certificates, or pass --tls-ca",
        Error::Connect { .. } => "check the URL, HTTPS_PROXY, and for a private CA --tls-ca",
        Error::Transfer { .. } | Error::RetryLater { .. } => "try again later, or raise --timeout",
        Error::Status { status: 429 | 500.., .. } => "try again later; nothing was written",
        Error::Status { status: 401 | 403, .. } => {
            "check the URL; if it needs a credential, pass --header NAME=VARIABLE"
        }
        Error::PrivateAddress { .. } => "if you trust it, name its origin with --allow-origin",
        Error::TooLarge { .. } => "a document's limit is --max-size",
        Error::Unprotected { .. } => "use https, or pass --trust",
        Error::Page { .. } => {
            "give the document's own URL, such as …/openapi.yaml; if a document names this one, tell its publisher"
        }
        Error::NotADocument { .. } => "check the URL and --mapping; nothing was written",
        Error::Index { cause: IndexError::Unreadable(versioned::Error::Version(_)), .. } => {
            "upgrade npamp"
        }
        Error::NoIndex { .. } => {
            "check the URL, or ask the publisher to run `npamp export` and upload all of it"
        }
        Error::Index { .. } | Error::Absent { .. } => {
            "try again in a few minutes; if it lasts, the publisher must upload the whole export"
        }
        Error::Digest { .. } => {
            "the publisher must upload the export unchanged; in git, with `* -text` in .gitattributes"
        }
        Error::Mapping { .. } => "check --mapping, or upgrade npamp",
        _ => "check the URL; nothing was written",
    })
}

fn after_pin(error: &PinError) -> Option<&'static str> {
    Some(match error {
        PinError::NoProject(_) => {
            "start one with `npamp add NAME FROM`, or with `npamp init` for MCP servers"
        }
        PinError::Malformed { .. } => "correct it, or restore it from git",
        PinError::Conflict(_) => {
            "take either side, then run `npamp sync`, `npamp diff` and `npamp approve`"
        }
        PinError::WhichItem { .. } => "name one of those with --only",
        PinError::Occupied { .. } => {
            "move it away and run this again; `npamp diff --old --new` then compares the two"
        }
        PinError::TakenWhole(_) => "leave --only and --replace out",
        PinError::NoServers(_) => {
            "name a host's file with --config, or pin a server with `npamp add NAME --mcp -- COMMAND...`"
        }
        PinError::Untouched { .. } => {
            "correct that and run `npamp init` again, or pin and guard the server by hand"
        }
        PinError::Link(_) => "replace the link with what it leads to",
        PinError::Exists(_) => {
            "choose another name, or edit that pin in npamp.toml and run `npamp diff`"
        }
        PinError::Unknown(_) => "`npamp status` lists the pins",
        PinError::NotAtBase(_) => {
            "name a commit that has it; if all of it is new, read pinned/ itself"
        }
        PinError::NotApproved(_) | PinError::PolicyEdited(_) | PinError::NoCandidate(_) => {
            "run `npamp diff`, read it, then `npamp approve NAME`"
        }
        PinError::Mismatch { .. } => {
            "`npamp sync` restores each pin's folder; remove anything else from pinned/ yourself"
        }
        PinError::Gone { .. } => {
            "restore pinned/ from git; or run `npamp diff` and approve what is offered now"
        }
        PinError::Revoked { .. } => {
            "do not use that pin; run `npamp diff`, read it, and approve the owner's new release"
        }
        PinError::Consent { .. } => "if you trust that, run this again with --allow-command",
        PinError::Secret { .. } => {
            "keep it in a variable: a command takes --env NAME, and a URL --header NAME=VARIABLE; if it is no secret, write the pin in npamp.toml, and run `npamp diff`"
        }
        PinError::Query(_) => {
            "send a token with --header NAME=VARIABLE; if the query is no secret, pass --keep-query"
        }
        PinError::Overtaken(_) => "run this again",
        PinError::SeveralCandidates { .. } => "approve the one that you read, as NAME@DIGEST",
        _ => return None,
    })
}

fn after_locator(error: &LocatorError) -> &'static str {
    match error {
        LocatorError::NoPeer => "add peer=HANDLE to it, or pass --any-peer",
        LocatorError::Opaque => "remove class=opaque from the locator",
        _ => "use the whole line that `npamp serve` printed, in quotes because it contains &",
    }
}

fn after_connect(error: &ConnectError) -> &'static str {
    match error {
        ConnectError::WrongPeer { .. } => {
            "get the locator again from the publisher; if it is the same, another server is answering"
        }
        ConnectError::Refused(_) => {
            "ask its operator to --allow the handle that `npamp id` prints, given the server's --min-profile"
        }
        ConnectError::Generation => {
            "check --generation on both ends; the high and sovereign profiles need 3"
        }
        ConnectError::Handshake(_) => {
            "check that --min-profile, --generation and the algorithm of any --identity suit both ends"
        }
        ConnectError::Tls(_) => {
            "check that this is an npamp server with room for you, and any --tls-ca"
        }
        _ => "check the locator's host and port, and that the server is running",
    }
}

fn after_carriage(error: &cc_doc::Error) -> &'static str {
    use cc_doc::Error::SetIncomplete;
    match (error.code(), error) {
        (
            _,
            SetIncomplete(
                Incomplete::SetSize(_) | Incomplete::AssociationSize(_) | Incomplete::BundleSize(_),
            ),
        ) => "raise --max-size if you expect this much",
        (_, SetIncomplete(Incomplete::TimedOut(_))) => "try again, or raise --timeout",
        (ErrorCode::SET_INCOMPLETE, _) => {
            "check the other end's log and its --max-size, or try again"
        }
        (ErrorCode::PROTOCOL_UNSUPPORTED, _) => {
            "check the locator's protocol-id against the one that the server prints"
        }
        (ErrorCode::BINDING_MALFORMED, _) if error.unbound_proofs().is_empty() => {
            "check the locator's binding-tag and protocol-id against those that the server prints"
        }
        (ErrorCode::METHOD_UNSUPPORTED | ErrorCode::NOT_DELIVERED, _) => {
            "`npamp ls LOCATOR` shows what the server offers, and a main document names its sources"
        }
        (ErrorCode::SAFETY_POLICY, _) => {
            "ask the server's operator what its --allow and --trust require"
        }
        _ => "nothing was written; tell the server's operator",
    }
}

fn after_refusal(refusal: &Refusal) -> &'static str {
    match refusal {
        Refusal::Expired { .. } => {
            "check this machine's clock, then ask the publisher for a new release"
        }
        Refusal::Rollback { .. } => {
            "wait for any cache to let go of the older release, fetch from a server that has the newer one, or ask the publisher for a new one"
        }
        Refusal::Source(_, refusal) => after_refusal(refusal),
        Refusal::Revoked { failure: KeyFailure::RevokedItself, .. } => ROOT_REVOKED,
        Refusal::Revoked { failure, .. } if is_about_a_binding(failure) => BINDING,
        Refusal::Revoked { .. } => REVOKED,
        Refusal::Unsigned { failures, .. }
            if failures.iter().any(|(_, failure)| *failure == KeyFailure::RevokedItself) =>
        {
            ROOT_REVOKED
        }
        Refusal::Unsigned { failures, .. }
            if failures
                .iter()
                .any(|(_, failure)| matches!(failure, KeyFailure::Revoked { .. })) =>
        {
            REVOKED
        }
        Refusal::Unsigned { failures, .. }
            if failures.iter().any(|(_, it)| is_about_a_binding(it)) =>
        {
            BINDING
        }
        Refusal::Unreleased(_) => {
            "ask the publisher to run `npamp publish`, as for every document under a key that signs releases"
        }
        Refusal::Renamed { .. } => {
            "if the publisher has renamed it, require the new name with --release"
        }
        Refusal::MissingListing => {
            "try again, or use another origin; this one must carry the whole release"
        }
        Refusal::MalformedRevocation(_) | Refusal::FalseRevocation(_) => {
            "a key may have been stolen; do not use these documents, and tell their publisher"
        }
        Refusal::Unattested { .. } => {
            "check --trust-identity, --trust-issuer and --sigstore-root; if they are right, do not use these documents"
        }
        Refusal::Oms(_) => {
            "check --trust-cert or --trust against the publisher's; if that is right, do not use this folder"
        }
        Refusal::WrongName { .. } => "check --release, and the URL or the locator's path",
        Refusal::InvalidProof { .. } => "do not use this document, and tell its publisher",
        Refusal::NoRelease(_) => "ask the publisher to run `npamp publish`",
        _ => {
            "check --trust against the publisher's keys; if they are right, do not use these documents"
        }
    }
}

fn is_about_a_binding(failure: &KeyFailure) -> bool {
    use KeyFailure::{BindingExpired, BindingNotYetValid, OutOfScope};
    matches!(failure, BindingExpired { .. } | BindingNotYetValid { .. } | OutOfScope { .. })
}

fn after_store(error: &store::Error) -> Option<&'static str> {
    use store::Error;
    Some(match error {
        Error::Stale(_) => {
            "restore the file, or run `npamp publish` or `npamp sign` again and delete any old signature"
        }
        Error::NoDocument { .. } => {
            "name the document or the folder that holds it, and check --mapping; to take a folder whole, publish or add it with --mapping files"
        }
        Error::TooLarge { .. } => "a document's limit is --max-size",
        Error::TimedOut { .. } => "wait for the other run to end, and try again",
        Error::Listing { .. } => "rename those files, or refer to fewer",
        Error::NotAFile { .. }
        | Error::PrivateKey { .. }
        | Error::SeveralDocuments { .. }
        | Error::StoredFolder { .. }
        | Error::Key { cause: crypto::Error::SeveralKeys(_), .. } => {
            return None;
        }
        Error::OtherMapping { .. } | Error::OtherRelease { .. } => {
            "export to another place, since each has one index; or replace it with `npamp export --force`"
        }
        Error::NotOurs { .. } => {
            "check the order of DIR and OUT, and move that file away; or replace it with `npamp export --force`"
        }
        Error::Exposed { .. } => "move it out, or export to another folder; nothing was written",
        Error::RevokedSigner { .. } => "bind another key, and publish with that",
        Error::Superseded { .. } => {
            "publish again with a higher --serial; if a stolen key signed that release, `npamp revoke` it first"
        }
        Error::NoConditionalWrites { .. } => {
            "use a store that honours If-Match and If-None-Match; or export to a folder, and upload that with the store's own tool"
        }
        Error::CopiesBehind(_) => {
            "check that the key has s3:PutObject and s3:DeleteObject, and upload again"
        }
        Error::Unwritable(error) => return after_store(error),
        Error::Unstable(_) => "try again once nothing is writing there",
        Error::Key { cause: crypto::Error::WantedPublic, .. } => {
            "pass the .pub.pem file, and keep the private key to yourself"
        }
        Error::Key { cause: crypto::Error::WantedPrivate, .. } => "pass the .key.pem file",
        Error::Key { cause: crypto::Error::ReservedInput(_), .. } | Error::Invalid { .. } => {
            return None;
        }
        Error::Key { cause: crypto::Error::WrongPassphrase, .. } => {
            "try again; a passphrase that is given beforehand, such as NPAMP_PASSPHRASE, is used for every key"
        }
        Error::Key { cause: crypto::Error::Encryption | crypto::Error::CostlyKey, .. } => {
            "if the key is yours, encrypt it anew with `openssl pkcs8 -topk8 -scrypt -in KEY -out NEW`"
        }
        Error::Key { cause: crypto::Error::Encrypted, .. } => {
            "keep an encrypted identity outside NPAMP_HOME, and name it with --identity"
        }
        Error::UnsetVariable(_) | Error::EmptyVariable(_) => {
            "export it with the key's PEM; in CI, check that this job may read the secret"
        }
        Error::VariableName => "write env:NAME with no $; for a file, start its name with ./",
        Error::EmptyInput => "pipe the key's PEM in; for a file called -, write ./-",
        Error::InputTaken => "give the other key as a file, or as env:VARIABLE",
        Error::Key { .. } => "`npamp keygen` makes a key pair",
        Error::Io { cause, .. } if cause.kind() == ErrorKind::AlreadyExists => {
            "choose another name; nothing was replaced"
        }
        Error::Io { cause, .. } if cause.kind() == ErrorKind::StorageFull => {
            "free some space; nothing was replaced"
        }
        _ => "check the path and its permissions",
    })
}

const BINDING: &str =
    "check this machine's clock, then ask the publisher to renew the key binding with `npamp bind`";
const REVOKED: &str =
    "do not use these documents; get the publisher's new release, from another origin if need be";

/// Whoever stole a root can revoke it too, and offer a key of their own.
const ROOT_REVOKED: &str = "do not use these documents; ask the publisher for their new key \
    by the way that you got this one, never from this origin";
