// How a target stands with its promise.

cardBadges.push((t) => t.promise?.limit && { text: "promise not kept", tone: "warning" });
cardLines.push((t) => t.promise?.summary);
