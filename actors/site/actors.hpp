#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "actors/runtime.hpp"
#include "actors/site/companion.hpp"
#include "actors/site/settings.hpp"
#include "actors/transport/connection.hpp"
#include "actors/transport/local_socket.hpp"
#include "sites/site.hpp"
#include "sites/store/site_store.hpp"

// The map of a site agent:
//
//   administrator ──► desk ──► site ◄══ frames ══► broker
//                      │       │ ▲ └──► store, journal
//                      └─────► uplink
//
// The site never waits. The other four do, for a disk or a file, so each has a thread of its own.
// Frames pass straight between the network's thread and the site.

namespace tutti::actors::agent {

using actors::declared_among_actors;

// ---- The store: the site's SQLite file.

/// One transaction. The answer comes once it is synced, or has failed.
struct Persist {
  sites::SiteWrite write;
};

struct Persisted {
  bool ok = false;
};

using StoreActor = Actor<Persisted(Persist)>;

StoreActor spawn_store(Runtime& runtime, std::unique_ptr<sites::SiteStore> store);

// ---- The journal: a bounded file of all that the broker has asked.

/// Whole lines.
struct Record {
  std::string text;
};

using JournalActor = Actor<void(Record)>;

JournalActor spawn_journal(Runtime& runtime, const std::filesystem::path& state_folder);

// ---- The uplink: dials the brokers in turn, and hands each connection to the site.

/// The site has done with the connection, so it is time for the next.
struct LinkEnded {
  transport::Closed how;
  /// What the broker said before it hung up.
  std::optional<Error> farewell;
};

/// For the dials to come. The present connection stays.
struct Redirect {
  LinkSettings settings;
};

using UplinkActor = Actor<void(LinkEnded), void(Redirect)>;

// ---- The site: a shell around `sites::Site`, and the home of its companions.

/// Comes before any frame of this connection, and after the `LinkClosed` of the last.
struct LinkOpened {
  transport::ConnectionPtr connection;
  /// The site that the broker takes the token to be for.
  std::optional<std::string> token_name;
  UplinkActor uplink;
  Dialler dial_api;
};

struct LinkFrame {
  std::string text;
  /// Reading is paused until the site has come this far, which bounds its mailbox.
  bool resumes_reading = false;
};

struct LinkClosed {
  transport::Closed how;
};

/// Answered once what it changed is on disk.
struct Administer {
  sites::AdminCommand command;
};

struct Administered {
  Result<sites::AdminOutcome> result;
};

struct AskStatus {};

struct Status {
  SiteView view;
};

struct AskParts {};

struct Parts {
  std::vector<PartView> parts;
};

/// The agent was told to stop, and its site is about to be dismissed.
struct Stopping {};

using SiteActor = Actor<void(LinkOpened), void(LinkFrame), void(LinkClosed), void(Stopping),
                        Administered(Administer), Status(AskStatus), Parts(AskParts)>;

struct SiteSetup {
  std::unique_ptr<sites::Site> site;
  StoreActor store;
  JournalActor journal;
  /// Nobody has named the site, so it goes by the name in its token.
  bool named_by_token = false;
};

/// Where such a site keeps that name among its notes.
inline constexpr const char* token_name_note = "agent.name";

SiteActor spawn_site(Runtime& runtime, SiteSetup setup);
UplinkActor spawn_uplink(Runtime& runtime, transport::Loop& loop, LinkSettings settings,
                         SiteActor site);

// ---- The desk: serves the administrator.

/// One call on the agent's socket.
struct Enquiry {
  std::string request;
  transport::LocalServer::Reply reply;
};

/// SIGHUP: a reload whose outcome goes to the log alone.
struct Hangup {};

using DeskActor = Actor<void(Enquiry), void(Hangup)>;

DeskActor spawn_desk(Runtime& runtime, AgentOptions options, SiteActor site, UplinkActor uplink);

}  // namespace tutti::actors::agent
