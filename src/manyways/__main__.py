"""Where the command starts. Ctrl-C is answered even while it loads."""


def main() -> None:
    try:
        from manyways.app import cli

        cli.main()
    except KeyboardInterrupt:
        raise SystemExit(130) from None


if __name__ == "__main__":
    main()
