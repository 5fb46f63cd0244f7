import { ArchiveRestore, Laptop, UserPlus } from "lucide-react";
import { type ReactNode, useState } from "react";

import { Card } from "../ui/Card";
import { Choice } from "../ui/Choice";
import { NewAccount } from "./NewAccount";
import { Restore } from "./Restore";

const WAYS = [
  ["create", UserPlus, "Make a new account", "With the profile that your organisation gave you"],
  ["link", Laptop, "Link this device", "You use PingPong on another one already"],
  ["restore", ArchiveRestore, "Restore a backup", "Your devices are lost, or in other hands"],
] as const;

export function Setup(): ReactNode {
  const [way, setWay] = useState<(typeof WAYS)[number][0] | null>(null);
  if (way === "restore") return <Restore onBack={() => setWay(null)} />;
  if (way) return <NewAccount isLinked={way === "link"} onBack={() => setWay(null)} />;
  return (
    <Card title="Welcome to PingPong">
      <p>
        Messaging that hides who talks to whom, even from the people who run it. It needs no phone number and
        no name.
      </p>
      {WAYS.map(([way, Icon, label, hint]) => (
        <Choice key={way} icon={Icon} label={label} hint={hint} onClick={() => setWay(way)} />
      ))}
    </Card>
  );
}
