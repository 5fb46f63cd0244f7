import { ChevronRight, type LucideIcon } from "lucide-react";
import type { ComponentProps, ReactNode } from "react";

type Props = ComponentProps<"button"> & { icon: LucideIcon; label: string; hint: string };

/** One of several ways to go on. */
export function Choice({ icon: Icon, label, hint, ...rest }: Props): ReactNode {
  return (
    <button className="choice" {...rest}>
      <Icon />
      <span>
        <strong>{label}</strong>
        <small>{hint}</small>
      </span>
      <ChevronRight />
    </button>
  );
}
