/* What the conformance test is given, and what it answers. */
#ifndef GCOLL_LAB_CONFORM_BREACH_H
#define GCOLL_LAB_CONFORM_BREACH_H

#include "../../transport.h"

/** A transport to test. */
typedef struct gcoll_candidate {
    size_t struct_size; /**< sizeof this struct, or 0 for this header's. */
    /** Opens fresh ends for ranks 0 to `size` - 1, which one thread then drives and closes. If it
     *  fails, none is closed. */
    gcoll_status (*open)(void *context, int size, gcoll_transport *ends);
    void *context; /**< Passed to `open` and `kill`. */
    /** Seconds that a wait may last: 10. A thousandth of it with nothing finishing is taken to mean
     *  that nothing will. */
    double timeout;
    int flood; /**< Sends of 1 KiB that cannot all finish with no receive posted: 4096. */
    gcoll_allocator allocator; /**< For the test's own buffers. */
    /** Optional: makes a rank seem dead to the others. Its end then gets no call but `close`. */
    void (*kill)(void *context, int rank);
} gcoll_candidate;

/** The rules of the contract that a transport can break. */
typedef enum gcoll_breach {
    GCOLL_BREACH_NONE,
    GCOLL_BREACH_VTABLE,    /**< An entry is missing, or out of range. */
    GCOLL_BREACH_CONNECT,   /**< `connect` fails, or never ends. */
    GCOLL_BREACH_BLOCKING,  /**< `progress` waits. */
    GCOLL_BREACH_DELIVERY,  /**< A message is lost or changed. */
    GCOLL_BREACH_LENGTH,    /**< A receive misreports what was sent. */
    GCOLL_BREACH_OVERRUN,   /**< A receive writes past its buffer. */
    GCOLL_BREACH_INPUT,     /**< A send writes to its buffer. */
    GCOLL_BREACH_ORDER,     /**< Messages for one peer and tag overtake each other. */
    GCOLL_BREACH_TAGS,      /**< A receive takes another tag's message. */
    GCOLL_BREACH_PEERS,     /**< A receive takes another peer's message. */
    GCOLL_BREACH_FINISHED,  /**< A finished transfer, or its buffer, is still used. */
    GCOLL_BREACH_ARRIVAL,   /**< A finished send needs more calls by its sender. */
    GCOLL_BREACH_REPLY,     /**< A finished receive still owes a reply. */
    GCOLL_BREACH_HOLDUP,    /**< A waiting send holds up another tag. */
    GCOLL_BREACH_FULL,      /**< "Full" does not clear by progress alone. */
    GCOLL_BREACH_UNBOUNDED, /**< Unmatched data has no bound. */
    GCOLL_BREACH_CANCEL,    /**< The optional entry of that name is at fault, */
    GCOLL_BREACH_ALLOCATE,  /**< or this one, */
    GCOLL_BREACH_LEND,      /**< or this, */
    GCOLL_BREACH_MULTICAST, /**< or this, */
    GCOLL_BREACH_ARM,       /**< or this, */
    GCOLL_BREACH_PEEK,      /**< or this. */
    GCOLL_BREACH_LEAVING,   /**< A rank that finishes and closes fails a slower one. */
    GCOLL_BREACH_PROBE,     /**< `probe` says too soon that a peer has gone. */
    GCOLL_BREACH_CLOSE,     /**< `close` fails, or waits for a peer. */
    GCOLL_BREACH_CLOSED,    /**< A buffer is touched after `close`. */
    GCOLL_BREACH_DEATH      /**< A death is missed, or `find_dead` gives a wrong rank. */
} gcoll_breach;

/** The result of the conformance test. */
typedef struct gcoll_conformance {
    size_t struct_size;  /**< sizeof this struct. */
    gcoll_status status; /**< GCOLL_OK, GCOLL_ERR_MISMATCH if a rule is broken; else undecided. */
    gcoll_breach breach; /**< The first one found. */
    char text[400];      /**< Unless it conforms: the rule, and what was seen. */
} gcoll_conformance;

static inline const char *gcoll_breached_rule_(gcoll_breach breach)
{
    static const char *const rules[] = {
        "",
        "the vtable is whole",
        "connect ends when all ranks poll it",
        "nothing blocks",
        "a message arrives as it was sent",
        "a receive reports the length that was sent",
        "a receive writes no more than its bytes",
        "a send only reads its buffer",
        "messages for one peer and tag arrive in order",
        "a receive takes only its own tag's messages",
        "a receive takes only its own peer's messages",
        "a finished transfer has left its buffer",
        "a finished send arrives with no further call by the sender",
        "a transfer finishes only when the replies that it owes have left",
        "a waiting send holds up no other tag",
        "\"full\" clears by progress, with no receive posted",
        "unmatched data is bounded",
        "cancel takes back one transfer, with no help from a peer",
        "allocate gives memory that serves as any other",
        "a loan shows the bytes that were sent until it ends, or its end fails",
        "a multicast is received as any other send",
        "arm's descriptor turns readable when progress has work",
        "peek shows just the messages that have come and have no receive",
        "a rank that finishes and closes is no failure to a slower one",
        "probe shows only a peer that has gone, and whose messages have come",
        "close ends with no help from a peer",
        "no buffer is touched once close has ended",
        "a death is found, and find_dead gives only the dead, once each"};
    return rules[breach];
}

#endif
